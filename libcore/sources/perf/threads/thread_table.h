// Which threads there were, what they were called, and which of the followed tasks each came from.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sources/source.h"

namespace pm {

struct ThreadChange {
  enum class Kind { born, renamed, ended };

  std::uint64_t time_ns = 0;
  Kind kind{};
  pid_t pid = 0;
  pid_t thread = 0;
  // For a birth, the thread that started it.
  pid_t parent = 0;
  std::string name;
};

// A root is a task that counters were opened on. Its tree is itself and the threads and children
// that inherited them. A thread that has ended is retired once all its counts have been read.
class ThreadTable {
 public:
  // A root that only starts the command has no Thread, and is not in its own tree.
  void add_root(pid_t root, const std::optional<Thread>& thread);
  // Changes must come in order of time.
  void apply(const ThreadChange& change);

  // The tree's threads, each with the number of times that its id was born into it.
  [[nodiscard]] const std::map<pid_t, unsigned>& tree(pid_t root) const;
  [[nodiscard]] Thread thread(pid_t id) const;

  // The only one of the tree that has not been retired, if there is just one.
  [[nodiscard]] std::optional<pid_t> sole_thread(pid_t root) const;
  // The threads that have ended since the previous call.
  std::vector<pid_t> take_ended();
  void retire(const std::vector<pid_t>& ended);
  // Takes retired threads out of their trees too.
  void forget(const std::vector<pid_t>& ended);

 private:
  struct Entry {
    Thread thread;
    pid_t root = 0;
    bool ended = false;
  };
  struct Tree {
    std::map<pid_t, unsigned> births;
    std::set<pid_t> unretired;
  };

  void add(const Thread& thread, pid_t root);

  std::map<pid_t, Entry> threads_;
  std::map<pid_t, Tree> trees_;
  std::vector<pid_t> newly_ended_;
};

// What a root's counters showed: in all, and for each thread that left its counts when it ended.
struct TreeCounts {
  Reading total;
  std::map<pid_t, Reading> ended;
  // How many complete sets of counts each thread id left.
  std::map<pid_t, unsigned> endings;
};

struct ThreadShare {
  // Zero for the rest, which the threads without a reading share.
  pid_t thread = 0;
  std::optional<Reading> reading;
};

// The readings add up to the total. `complete` says that the tree lacks no thread.
std::vector<ThreadShare> share_among_threads(const TreeCounts& counts,
                                             const std::map<pid_t, unsigned>& tree, bool complete);

}  // namespace pm
