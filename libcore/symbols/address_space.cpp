#include "symbols/address_space.h"

namespace pm {

AddressSpace AddressSpace::forked_as(pid_t child) const {
  AddressSpace copy = *this;
  copy.process_ = child;
  copy.jit_ = std::make_shared<JitMap>(child, jit_);
  return copy;
}

void AddressSpace::add(CodeMapping mapping) {
  if (mapping.end <= mapping.start) return;
  mapping.binary = finder_->find(process_, mapping);
  auto old = mappings_.upper_bound(mapping.start);
  while (old != mappings_.end() && old->second.start < mapping.end) {
    CodeMapping& above = old->second;
    if (above.start < mapping.start) {
      CodeMapping& below = mappings_[mapping.start] = above;
      below.end = mapping.start;
    }
    if (above.end > mapping.end) {
      above.file_offset += mapping.end - above.start;
      above.start = mapping.end;
      break;
    }
    old = mappings_.erase(old);
  }
  const std::uint64_t end = mapping.end;
  mappings_[end] = std::move(mapping);
}

bool AddressSpace::reload(pid_t thread) {
  std::map<std::uint64_t, CodeMapping> current;
  for (CodeMapping& mapping : read_code_mappings(thread)) {
    mapping.binary = finder_->find(thread, mapping);
    const std::uint64_t end = mapping.end;
    current[end] = std::move(mapping);
  }
  if (current.empty()) return false;
  mappings_ = std::move(current);
  return true;
}

std::optional<AddressSpace::Code> AddressSpace::code_at(std::uint64_t address) {
  const auto found = mappings_.upper_bound(address);
  if (found == mappings_.end() || address < found->second.start) return std::nullopt;
  const CodeMapping& mapping = found->second;
  if (Binary* binary = mapping.binary.get()) {
    const auto own = binary->address_of(address - mapping.start + mapping.file_offset);
    if (!own) return std::nullopt;
    return Code{{binary, *own}, binary->rule_at(*own), &mapping};
  }
  if (mapping.is_from_file()) {
    auto& file = unreadable_[mapping.path];
    if (!file) file = std::make_shared<UnreadableFile>(mapping.plain_path());
    return Code{{file.get()}, nullptr, &mapping};
  }
  const CodeAddress located = jit_->locate(address);
  return Code{located, nullptr, &mapping, jit_->is_python_stub(located)};
}

}  // namespace pm
