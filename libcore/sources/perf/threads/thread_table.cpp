#include "sources/perf/threads/thread_table.h"

#include <utility>

namespace pm {

void ThreadTable::add_root(pid_t root, const std::optional<Thread>& thread) {
  trees_.try_emplace(root);
  if (thread) add(*thread, root);
}

void ThreadTable::add(const Thread& thread, pid_t root) {
  threads_[thread.id] = {thread, root};
  Tree& tree = trees_[root];
  ++tree.births[thread.id];
  tree.unretired.insert(thread.id);
}

void ThreadTable::apply(const ThreadChange& change) {
  const bool born = change.kind == ThreadChange::Kind::born;
  const auto known = threads_.find(born ? change.parent : change.thread);
  // If there is only one root, a thread belongs to it even if its birth was not recorded.
  const pid_t sole_root = trees_.size() == 1 ? trees_.begin()->first : 0;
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
    Tree& tree = trees_[known->second.root];
    for (auto& [id, entry] : threads_) {
      if (entry.thread.pid != change.pid || entry.ended) continue;
      entry.ended = true;
      tree.births.erase(id);
      tree.unretired.erase(id);
    }
    add({change.thread, change.pid, change.name}, known->second.root);
  } else {
    known->second.thread.name = change.name;
  }
}

const std::map<pid_t, unsigned>& ThreadTable::tree(pid_t root) const {
  return trees_.at(root).births;
}

Thread ThreadTable::thread(pid_t id) const {
  const auto known = threads_.find(id);
  return known == threads_.end() ? Thread{id} : known->second.thread;
}

std::optional<pid_t> ThreadTable::sole_thread(pid_t root) const {
  const auto& unretired = trees_.at(root).unretired;
  return unretired.size() == 1 ? std::optional{*unretired.begin()} : std::nullopt;
}

std::vector<pid_t> ThreadTable::take_ended() { return std::exchange(newly_ended_, {}); }

void ThreadTable::retire(const std::vector<pid_t>& ended) {
  for (const pid_t id : ended) {
    const auto known = threads_.find(id);
    if (known != threads_.end() && known->second.ended)
      trees_[known->second.root].unretired.erase(id);
  }
}

void ThreadTable::forget(const std::vector<pid_t>& ended) {
  for (const pid_t id : ended) {
    const auto known = threads_.find(id);
    if (known == threads_.end() || !known->second.ended) continue;
    trees_[known->second.root].births.erase(id);
    threads_.erase(known);
  }
}

std::vector<ThreadShare> share_among_threads(const TreeCounts& counts,
                                             const std::map<pid_t, unsigned>& tree, bool complete) {
  std::set<pid_t> unsettled;
  for (const auto& [thread, births] : tree) {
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
