#include "analysis/merge/user_space.h"

#include <algorithm>

#include "model/job.h"

namespace pm {

void UserSpaceRanks::add(int rank, const Header& header,
                         const std::vector<std::size_t>& positions) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    by_definition_.resize(std::max(by_definition_.size(), positions[i] + 1));
    const Definition& definition = header.definitions[i];
    if (definition.never_available) continue;
    Counted& counted = by_definition_[positions[i]];
    counted.with_kernel |= !definition.user_only;
    if (!definition.user_only) continue;
    counted.ranks.push_back(rank);
    counted.hosts.insert(header.machine.host);
  }
}

void UserSpaceRanks::finish(std::vector<Definition>& merged) {
  std::vector<std::size_t> mixed;
  std::vector<std::vector<std::size_t>> users(merged.size());
  for (std::size_t i = 0; i < merged.size(); ++i) {
    for (const std::size_t operand : merged[i].operands) users[operand].push_back(i);
    Counted& counted = by_definition_[i];
    if (counted.ranks.empty() || !counted.with_kernel) continue;
    counted.warning = "without the kernel's part on " + rank_words(counted.ranks);
    mixed.push_back(i);
  }
  // A file from elsewhere may mark the events, but not their metrics.
  for (std::size_t done = 0; done < mixed.size(); ++done) {
    merged[mixed[done]].user_only = false;
    for (const std::size_t user : users[mixed[done]]) {
      if (!by_definition_[user].warning.empty()) continue;
      by_definition_[user] = by_definition_[mixed[done]];
      mixed.push_back(user);
    }
  }
}

std::string UserSpaceRanks::warning(std::size_t definition, const std::string* host) const {
  const Counted& counted = by_definition_[definition];
  return host == nullptr || counted.hosts.contains(*host) ? counted.warning : "";
}

}  // namespace pm
