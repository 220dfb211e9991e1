// Names the addresses of a Binary, from its symbols and its debug information.
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"

namespace pm {
namespace {

// Calls `visit` with the index of each address in the range.
void for_each_within(std::span<const std::uint64_t> addresses, std::uint64_t start,
                     std::uint64_t size, const auto& visit) {
  for (auto address = std::ranges::lower_bound(addresses, start);
       address != addresses.end() && *address - start < size; ++address)
    visit(static_cast<std::size_t>(address - addresses.begin()));
}

// Lower is better. A function within another wins, and then the name that callers write, as
// malloc does over __libc_malloc.
auto symbol_rank(std::string_view name, const GElf_Sym& symbol) {
  const std::size_t underscores = name.starts_with("_Z") ? 0 : name.find_first_not_of('_');
  const bool is_old_version = contains(name, "@") && !contains(name, "@@");
  return std::tuple{symbol.st_size - 1, is_old_version, underscores,
                    GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                    name.substr(0, name.find('@')).size()};
}

}  // namespace

// Stripped code still has an entry for each function in .eh_frame.
std::vector<std::uint64_t> Binary::function_starts_at(std::span<const std::uint64_t> addresses) {
  std::vector<std::uint64_t> starts(addresses.size());
  Elf_Data* data = eh_frame_;
  if (data == nullptr || data->d_buf == nullptr) return starts;
  const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(elf_, nullptr));
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0; dwarf_next_cfi(identity, data, true, at, &at, &entry) == 0;) {
    // Compilers write the start relative to its own place, and the length, in four bytes each.
    std::array<std::int32_t, 2> range{};
    if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8) continue;
    std::memcpy(range.data(), entry.fde.start, sizeof range);
    const std::uint64_t start =
        eh_frame_address_ +
        static_cast<std::uint64_t>(entry.fde.start - static_cast<const std::uint8_t*>(data->d_buf) +
                                   range[0]);
    for_each_within(addresses, start, static_cast<std::uint64_t>(std::max(range[1], 0)),
                    [&](std::size_t index) { starts[index] = start; });
  }
  return starts;
}

std::vector<std::string_view> Binary::symbols_at(std::span<const std::uint64_t> addresses,
                                                 std::span<const std::uint64_t> function_starts) {
  std::vector<std::string_view> names(addresses.size());
  std::vector<decltype(symbol_rank({}, {}))> ranks(addresses.size());
  const int count = dwfl_module_getsymtab(module_);
  for (int number = 1; number < count; ++number) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* name =
        dwfl_module_getsym_info(module_, number, &symbol, &start, nullptr, nullptr, nullptr);
    // Arm's symbols that begin with $ only tell code from data.
    if (name == nullptr || name[0] == '\0' || name[0] == '$' || symbol.st_shndx == SHN_UNDEF)
      continue;
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    start -= bias_;
    const auto offer = [&](std::size_t index) {
      const auto rank = symbol_rank(name, symbol);
      if (!names[index].empty() && rank >= ranks[index]) return;
      names[index] = name;
      ranks[index] = rank;
    };
    for_each_within(addresses, start, symbol.st_size, offer);
    if (symbol.st_size != 0 || start == 0) continue;
    // A symbol of hand-written code can lack its size. It then names the function that it starts.
    for (auto index = static_cast<std::size_t>(std::ranges::lower_bound(addresses, start) -
                                               addresses.begin());
         index < addresses.size() && function_starts[index] == start; ++index)
      offer(index);
  }
  return names;
}

std::vector<SourceFrames> Binary::describe(std::span<const std::uint64_t> addresses) {
  load();
  // With this variable, libdwfl would wait for downloads. The command has started with its copy.
  ::unsetenv("DEBUGINFOD_URLS");
  const std::vector<std::uint64_t> starts = function_starts_at(addresses);
  const std::vector<std::string_view> symbols = symbols_at(addresses, starts);
  Dwarf_Addr debug_bias = bias_;
  Dwarf* dwarf = was_overwritten() ? nullptr : dwfl_module_getdwarf(module_, &debug_bias);
  std::vector<DebugFrames> debug =
      read_debug_frames(debug_bias == bias_ ? dwarf : nullptr, addresses);

  std::vector<SourceFrames> described;
  std::string readable;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    SourceFrames& frames = described.emplace_back(std::move(debug[i].frames));
    if (frames.empty()) frames.emplace_back();
    // Go's symbols are not mangled, and main.cold is a function of its own there.
    if (i == 0 || symbols[i] != symbols[i - 1])
      readable = is_go_ ? std::string{symbols[i]} : readable_name(symbols[i]);
    std::string& name = frames.front().function;
    const bool keeps_debug_name = debug[i].is_fortran && !name.empty() && !contains(readable, ".");
    if (!readable.empty() && !keeps_debug_name) name = readable;
    if (!name.empty()) continue;
    name = is_in_plt(addresses[i]) ? "[plt]"
           : starts[i] != 0        ? fmt::format("{}+{:#x}", library(), starts[i])
                                   : fmt::format("{}+?", library());
  }
  return described;
}

}  // namespace pm
