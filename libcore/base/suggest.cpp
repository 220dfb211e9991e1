#include "base/suggest.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"

namespace pm {
namespace {

// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> nearest_names(std::string_view typed,
                                       const std::vector<std::string>& candidates) {
  const std::string wanted = lowercase(typed);
  const std::size_t reach = std::clamp<std::size_t>(wanted.size() / 3, 1, 5);
  std::set<std::pair<std::size_t, std::string>> ranked;
  for (const auto& candidate : candidates) {
    const std::string name = lowercase(candidate);
    const auto gap = std::max(name.size(), wanted.size()) - std::min(name.size(), wanted.size());
    const auto distance = gap > reach ? gap : edit_distance(wanted, name);
    // A name that holds all that was typed ranks after every near miss.
    if (distance <= reach || (wanted.size() >= 3 && contains(name, wanted))) {
      ranked.emplace(distance, candidate);
    }
  }
  std::vector<std::string> nearest;
  for (const auto& entry : ranked) {
    if (nearest.size() < 3) nearest.push_back(entry.second);
  }
  return nearest;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates,
                         const std::string& otherwise) {
  const auto nearest = nearest_names(typed, candidates);
  return nearest.empty() ? otherwise : fmt::format("did you mean {}?", join(nearest, " or "));
}

}  // namespace pm
