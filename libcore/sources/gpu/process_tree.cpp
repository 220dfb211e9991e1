#include "sources/gpu/process_tree.h"

#include <unistd.h>

#include "process/child.h"
#include "process/process.h"

namespace pm {

ProcessTree::ProcessTree(const Target& target) {
  if (target.follows_tasks()) {
    for (const pid_t pid : target.processes()) members_.insert(pid == 0 ? ::getpid() : pid);
  } else if (target.child != nullptr) {
    members_ = {target.child->pid()};
  } else {
    throw GpuLacks{"it is known only of processes", "give a command, or -p PID"};
  }
}

const std::set<pid_t>& ProcessTree::members() {
  std::vector<pid_t> pending{members_.begin(), members_.end()};
  members_.clear();
  while (!pending.empty()) {
    const pid_t pid = pending.back();
    pending.pop_back();
    if (members_.contains(pid)) continue;
    const auto children = children_of(pid);
    if (!children && threads_of(pid).empty()) continue;
    members_.insert(pid);
    if (children) pending.insert(pending.end(), children->begin(), children->end());
  }
  return members_;
}

}  // namespace pm
