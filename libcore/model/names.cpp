#include "model/names.h"

#include "base/text.h"

namespace pm {
namespace {

// Letter case tells the modifiers :h and :H apart.
char case_sensitive_ending(std::string_view name) {
  return name.ends_with(":h") || name.ends_with(":H") ? name.back() : ' ';
}

// Lower is better. Of two that match alike, a value of no group wins.
std::optional<int> match_rank(const GroupedName& candidate, std::string_view typed) {
  const int grouped = candidate.group.empty() ? 0 : 1;
  if (candidate.name == typed) return grouped;
  if (equal_ignoring_case(candidate.name, typed) &&
      case_sensitive_ending(candidate.name) == case_sensitive_ending(typed))
    return 2 + grouped;
  if (grouped != 0 && equal_ignoring_case(candidate.qualified(), typed)) return 4;
  if (equal_ignoring_case(candidate.name, fmt::format("proc::{}", typed))) return 5;
  return std::nullopt;
}

}  // namespace

std::string name_in_any_case(std::string_view name) {
  return lowercase(name) + case_sensitive_ending(name);
}

std::optional<std::size_t> find_name(std::string_view typed, std::size_t count,
                                     const std::function<GroupedName(std::size_t)>& name_at) {
  std::optional<std::pair<int, std::size_t>> best;
  for (std::size_t i = 0; i < count; ++i) {
    const auto rank = match_rank(name_at(i), typed);
    if (rank && (!best || *rank < best->first)) best = {*rank, i};
  }
  return best ? std::optional{best->second} : std::nullopt;
}

}  // namespace pm
