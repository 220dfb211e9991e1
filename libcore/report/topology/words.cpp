#include "report/topology/words.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace pm {
namespace {

// The text for the longest even run from `first`, and how many numbers that covers.
std::pair<std::string, std::size_t> even_run_from(const CpuList& numbers, std::size_t first) {
  std::size_t last = first;
  const int step = first + 1 < numbers.size() ? numbers[first + 1] - numbers[first] : 0;
  while (last + 1 < numbers.size() && numbers[last + 1] - numbers[last] == step) ++last;
  const std::size_t length = last - first + 1;
  if (step == 1) return {fmt::format("{}-{}", numbers[first], numbers[last]), length};
  if (length < 5) return {std::to_string(numbers[first]), 1};
  return {fmt::format("{},{},...,{}", numbers[first], numbers[first + 1], numbers[last]), length};
}

}  // namespace

std::string capacity_text(std::optional<std::uint64_t> bytes) {
  if (!bytes) return "?";
  auto [number, unit] = scale_for_reading(static_cast<double>(*bytes), "B");
  while (contains(number, ".") && (number.back() == '0' || number.back() == '.')) number.pop_back();
  return number + " " + unit;
}

std::string machine_title(const Topology& topology) {
  const CpuIdentity& cpu = topology.cpu;
  std::string title = cpu.name.empty() ? "Unnamed CPU" : cpu.name;
  if (!cpu.microarchitecture.empty()) title += fmt::format(" ({})", cpu.microarchitecture);
  return title;
}

std::string machine_counts(const Topology& topology) {
  std::vector parts{count_with_noun(topology.socket_count(), "socket"),
                    count_with_noun(topology.nodes.size(), "NUMA node"),
                    count_with_noun(topology.core_count(), "core"),
                    count_with_noun(topology.threads.size(), "thread")};
  std::uint64_t memory_bytes = 0;
  for (const auto& node : topology.nodes) memory_bytes += node.memory_bytes.value_or(0);
  if (memory_bytes > 0) parts.push_back(capacity_text(memory_bytes));
  return join(parts, ", ");
}

std::vector<std::string> number_set_lines(CpuList numbers, std::size_t width,
                                          std::size_t max_lines) {
  constexpr std::size_t room_for_the_rest = sizeof " +9999 more";
  std::ranges::sort(numbers);
  std::vector<std::string> lines{""};
  for (std::size_t at = 0; at < numbers.size();) {
    const auto [text, length] = even_run_from(numbers, at);
    const bool is_last = at + length == numbers.size();
    const std::size_t after = lines.size() == max_lines && !is_last ? room_for_the_rest : 1;
    if (!lines.back().empty() && lines.back().size() + text.size() + after > width) {
      if (lines.size() == max_lines) {
        lines.back() += fmt::format(" +{} more", numbers.size() - at);
        break;
      }
      lines.emplace_back();
    }
    lines.back() += is_last ? text : text + ",";
    at += length;
  }
  return lines;
}

}  // namespace pm
