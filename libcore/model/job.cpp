#include "model/job.h"

#include <algorithm>

#include "base/text.h"

namespace pm {

std::size_t Job::enter(const RankOrHost& member) {
  const Entry entry{member, ranks_.size() + hosts_.size() + 1};
  return member.rank ? ranks_.try_emplace(*member.rank, entry).first->second.run
                     : hosts_.try_emplace(member.host, entry).first->second.run;
}

RecordSet Job::records_of(const Entry& entry) const {
  RecordSet record_set = store.run(entry.run, definitions);
  record_set.member = entry.member;
  return record_set;
}

std::vector<const Job::Entry*> Job::entries(Dimension split) const {
  std::vector<const Entry*> found;
  if (split == Dimension::rank) {
    for (const auto& entry : ranks_) found.push_back(&entry.second);
    return found;
  }
  for (const auto& entry : hosts_) found.push_back(&entry.second);
  std::ranges::sort(found, {}, &Entry::run);
  return found;
}

std::string member_words(const RankOrHost& member) {
  return member.rank ? fmt::format("rank {}", *member.rank) : "host " + member.host;
}

std::string rank_words(const std::string& ranges) {
  constexpr std::size_t longest = 60;
  const std::size_t cut = ranges.find(',', longest);
  return (ranges.find_first_of(",-") == std::string::npos ? "rank " : "ranks ") +
         ranges.substr(0, cut) + (cut == std::string::npos ? "" : " and more");
}

std::string rank_words(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  return rank_words(format_cpu_list(ranks));
}

}  // namespace pm
