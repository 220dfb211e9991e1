#include "symbols/code_mapping.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "base/text.h"
#include "os/files.h"

namespace pm {
namespace {

constexpr std::string_view deleted_suffix = " (deleted)";

// Calls `visit` with each mapping and whether it is executable. A line reads
// "START-END r-xp OFFSET DEVICE INODE PATH".
void for_each_mapping(pid_t process, const auto& visit) {
  constexpr std::size_t limit_bytes = std::size_t{256} << 20;
  const auto text = read_file(fmt::format("/proc/{}/maps", process), limit_bytes).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = words(line);
    if (fields.size() < 5) continue;
    const auto range = split(fields[0], '-');
    const auto hex = [](std::string_view word) { return parse_unsigned(word, 16).value_or(0); };
    visit(CodeMapping{.start = hex(range.front()),
                      .end = hex(range.back()),
                      .file_offset = hex(fields[2]),
                      .path = fields.size() > 5 ? std::string{fields[5].begin(), line.end()} : "",
                      .inode = parse_unsigned(fields[4]).value_or(0)},
          contains(fields[1], "x"));
  }
}

// Another file can have the same path, after a rebuild or in another mount namespace.
std::shared_ptr<Binary> open_if_mapped(const std::string& path, const CodeMapping& mapping) {
  struct stat facts {};
  // Opening a device can have effects of its own.
  if (::stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return nullptr;
  if (mapping.build_id.empty() && facts.st_ino != mapping.inode) return nullptr;
  UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  auto binary = file ? Binary::from_file(std::move(file), mapping.plain_path()) : nullptr;
  const bool matches =
      binary && (mapping.build_id.empty() || binary->build_id() == mapping.build_id);
  return matches ? binary : nullptr;
}

std::shared_ptr<Binary> read_from_process(pid_t process, const CodeMapping& mapping) {
  std::uint64_t header_address = 0;
  for_each_mapping(process, [&](const CodeMapping& each, bool /*executable*/) {
    // With lld, the code's own mapping can begin at offset zero too, above the header's.
    const bool follows_header = header_address != 0 && each.start == mapping.start;
    if (each.file_offset == 0 && each.start <= mapping.start && !follows_header &&
        each.plain_path() == mapping.plain_path())
      header_address = each.start;
  });
  if (header_address == 0) return nullptr;
  auto binary = Binary::from_memory(process, header_address, mapping.plain_path());
  const bool differs =
      binary && !mapping.build_id.empty() && binary->build_id() != mapping.build_id;
  return differs ? nullptr : binary;
}

}  // namespace

bool CodeMapping::is_from_file() const {
  return path.starts_with('/') && !path.starts_with("//") && !path.starts_with("/memfd:") &&
         !path.starts_with("/dev/zero") && !path.starts_with("/anon_hugepage");
}

std::string CodeMapping::plain_path() const {
  return path.substr(0, path.size() - (path.ends_with(deleted_suffix) ? deleted_suffix.size() : 0));
}

std::vector<CodeMapping> read_code_mappings(pid_t process) {
  std::vector<CodeMapping> mappings;
  for_each_mapping(process, [&](CodeMapping mapping, bool executable) {
    if (executable) mappings.push_back(std::move(mapping));
  });
  return mappings;
}

std::shared_ptr<Binary> BinaryFinder::find(pid_t process, const CodeMapping& mapping) {
  // Every 64-bit process has the same vDSO. That of a 32-bit one is at a low address.
  if (mapping.path == "[vdso]" && mapping.start > UINT32_MAX) {
    if (!vdso_) vdso_ = Binary::from_memory(::getpid(), ::getauxval(AT_SYSINFO_EHDR), mapping.path);
    return vdso_;
  }
  if (!mapping.is_from_file() && !mapping.path.starts_with("/memfd:")) return nullptr;
  if (known_.size() >= next_sweep_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * known_.size() + 64;
  }
  const std::string path = mapping.plain_path();
  std::weak_ptr<Binary>& known = known_[{path, mapping.build_id, mapping.inode}];
  std::shared_ptr<Binary> binary = known.lock();
  if (binary && !binary->was_overwritten()) return binary;

  // Only root may follow map_files, which leads even to a deleted file.
  for (const std::string& candidate :
       {path, fmt::format("/proc/{}/root{}", process, path),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", process, mapping.start, mapping.end),
        fmt::format("/proc/{}/exe", process)}) {
    binary = open_if_mapped(candidate, mapping);
    if (binary) break;
  }
  if (!binary) binary = read_from_process(process, mapping);
  known = binary;
  return binary;
}

}  // namespace pm
