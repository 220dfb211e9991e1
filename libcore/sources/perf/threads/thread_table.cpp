#include "sources/perf/threads/thread_table.h"

#include <utility>

namespace pm {

void ThreadTable::add_root(pid_t root, const std::optional<Thread>& thread) {
  lineages_.try_emplace(root);
  if (thread) add(*thread, root);
}

void ThreadTable::add(const Thread& thread, pid_t root) {
  threads_[thread.id] = {thread, root};
  Lineage& lineage = lineages_[root];
  ++lineage.births[thread.id];
  lineage.recent.insert(thread.id);
}

void ThreadTable::apply(const ThreadChange& change) {
  const bool born = change.kind == ThreadChange::Kind::born;
  const auto known = threads_.find(born ? change.parent : change.thread);
  // With one root, even a thread whose birth was not recorded must be its own.
  const pid_t sole_root = lineages_.size() == 1 ? lineages_.begin()->first : 0;
  if (known == threads_.end()) {
    if (change.kind != ThreadChange::Kind::ended)
      add({change.thread, change.pid, change.name}, sole_root);
  } else if (born) {
    add({change.thread, change.pid, known->second.thread.name}, known->second.root);
  } else if (change.kind == ThreadChange::Kind::ended) {
    known->second.ended = true;
    newly_ended_.push_back(change.thread);
  } else if (known->second.ended) {
    // A thread that calls exec takes over the id of the process's first thread, with its counts.
    Lineage& lineage = lineages_[known->second.root];
    for (auto& [id, entry] : threads_) {
      if (entry.thread.pid != change.pid || entry.ended) continue;
      entry.ended = true;
      lineage.births.erase(id);
      lineage.recent.erase(id);
    }
    add({change.thread, change.pid, change.name}, known->second.root);
  } else {
    known->second.thread.name = change.name;
  }
}

const std::map<pid_t, unsigned>& ThreadTable::lineage(pid_t root) const {
  return lineages_.at(root).births;
}

Thread ThreadTable::thread(pid_t id) const {
  const auto known = threads_.find(id);
  return known == threads_.end() ? Thread{id} : known->second.thread;
}

std::optional<pid_t> ThreadTable::sole_thread(pid_t root) const {
  const auto& recent = lineages_.at(root).recent;
  return recent.size() == 1 ? std::optional{*recent.begin()} : std::nullopt;
}

std::vector<pid_t> ThreadTable::take_ended() { return std::exchange(newly_ended_, {}); }

void ThreadTable::retire(const std::vector<pid_t>& ended) {
  for (const pid_t id : ended) {
    const auto known = threads_.find(id);
    if (known != threads_.end() && known->second.ended)
      lineages_[known->second.root].recent.erase(id);
  }
}

void ThreadTable::forget(const std::vector<pid_t>& ended) {
  for (const pid_t id : ended) {
    const auto known = threads_.find(id);
    if (known == threads_.end() || !known->second.ended) continue;
    lineages_[known->second.root].births.erase(id);
    threads_.erase(known);
  }
}

std::vector<ThreadShare> share_among_threads(const LineageCounts& counts,
                                             const std::map<pid_t, unsigned>& lineage,
                                             bool complete) {
  std::set<pid_t> unsettled;
  for (const auto& [thread, births] : lineage) {
    const auto endings = counts.endings.find(thread);
    if (endings == counts.endings.end() || endings->second < births) unsettled.insert(thread);
  }
  std::vector<ThreadShare> shares;
  Reading rest = counts.total;
  for (const auto& [thread, reading] : counts.ended) {
    if (unsettled.contains(thread)) continue;
    shares.push_back({thread, reading});
    rest = rest - reading;
  }
  // A rest of zero is easily shared, unless the counter was off for some of the time.
  const bool nothing_left = rest.count == 0 && rest.running_ns >= rest.enabled_ns;
  const bool attributable = nothing_left || (complete && unsettled.size() == 1);
  for (const pid_t thread : unsettled) {
    shares.push_back({thread, attributable ? std::optional{rest} : std::nullopt});
  }
  if (!attributable && (rest.count > 0 || !unsettled.empty())) shares.push_back({0, rest});
  return shares;
}

}  // namespace pm
