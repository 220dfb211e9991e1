// Finds the parents of new processes from the ids that the kernel has given out. In a large tree,
// that is much quicker than listing the children of every process.
#pragma once

#include <set>

#include "model/reading.h"
#include "process/process.h"

namespace pm {

class NewTasks {
 public:
  // Those that have started a process lately. A task has its id before it can be found, so this
  // tries the ids since the call before the last. Nothing if there are more than `most_ids`, or on
  // failure: any process may then have a new child.
  std::optional<std::set<pid_t>> parents(std::size_t most_ids) {
    const std::uint64_t newest = newest_id();
    const std::uint64_t known = std::exchange(before_last_call_, std::exchange(last_call_, newest));
    if (known == 0 || newest < known || newest - known > most_ids) return std::nullopt;
    std::set<pid_t> found;
    for (auto id = static_cast<pid_t>(newest); id > static_cast<pid_t>(known); --id) {
      if (!is_thread_of(id, id)) continue;
      constexpr std::size_t parent_field = 4;
      const auto parent = stat_field(id, parent_field);
      if (!parent && process_exists(id)) return std::nullopt;
      if (parent) found.insert(static_cast<pid_t>(*parent));
    }
    return found;
  }

 private:
  // The file is not kept open, as this also runs inside users' programs.
  static std::uint64_t newest_id() { return LoadFile{}.read().newest_task_id; }

  // The forks that are under way at the start have some of the latest ids.
  static constexpr std::uint64_t forks_under_way = 16;

  std::uint64_t last_call_ = excess(newest_id(), forks_under_way);
  std::uint64_t before_last_call_ = 0;
};

}  // namespace pm
