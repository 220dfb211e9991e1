#include "symbols/kernel_symbols.h"

#include <algorithm>

#include "base/text.h"
#include "os/files.h"
#include "symbols/demangle.h"

namespace pm {

std::vector<SourceFrames> KernelSymbols::describe(std::span<const std::uint64_t> addresses) {
  constexpr std::size_t limit_bytes = std::size_t{256} << 20;
  // The list has no sizes, and no function of the kernel is longer.
  constexpr std::uint64_t longest_function_bytes = 256 << 10;
  const std::string table = read_file("/proc/kallsyms", limit_bytes).value_or("");

  // For each address, the last symbol that starts after the address before it. A line reads
  // "ffffffff81000000 T name", perhaps with a tab and a module's name.
  std::vector<std::pair<std::uint64_t, std::string_view>> nearest(addresses.size());
  for (const std::string_view line : split(table, '\n')) {
    const std::size_t space = line.find(' ');
    const std::uint64_t start = parse_unsigned(line.substr(0, space), 16).value_or(0);
    const auto next = std::ranges::lower_bound(addresses, start);
    if (start == 0 || next == addresses.end() || line.size() < space + 4) continue;
    auto& best = nearest[static_cast<std::size_t>(next - addresses.begin())];
    const std::string_view name = line.substr(space + 3, line.find('\t') - space - 3);
    if (start >= best.first)
      best = {start, contains("TtWw", line.substr(space + 1, 1)) ? name : ""};
  }

  std::vector<SourceFrames> described;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (nearest[i].first == 0 && i > 0) nearest[i] = nearest[i - 1];
    const auto& [start, name] = nearest[i];
    const bool named = !name.empty() && addresses[i] - start < longest_function_bytes;
    described.push_back({{named ? readable_name(name) : library()}});
  }
  return described;
}

std::string_view syscall_of_kernel_function(std::string_view function) {
  for (const std::string_view prefix : {"__x64_sys_", "__arm64_sys_", "__do_sys_", "__se_sys_"}) {
    if (function.starts_with(prefix)) return function.substr(prefix.size());
  }
  return {};
}

}  // namespace pm
