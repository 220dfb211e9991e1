// The regions of all threads, processes and passes, or those of one interval, as one tree.
#pragma once

#include "stat/regions/monitored_values.h"

namespace pm {

class RegionTable {
 public:
  // The times of a region in one pass. Each is empty if it is not known.
  struct Times {
    // The longest thread's, and the same of only the calls that ended.
    std::optional<std::uint64_t> elapsed_ns;
    std::optional<std::uint64_t> ended_ns;
    // From the monitor: the time in which any thread was inside a region of the whole process, and
    // that over which sockets were counted.
    std::optional<std::uint64_t> inside_ns;
    std::optional<std::uint64_t> socket_ns;
  };
  struct Row {
    TallyTable::Row counts;
    // By pass.
    std::vector<Times> times;
    // Whether a call had not ended when the arena was read, so that the sums lack it.
    bool cut_short = false;
    // Whether the waits for the monitor are a large part of what it counted.
    bool monitor_is_slow = false;

    // The rest is of the first pass that has the region.
    std::optional<std::size_t> first_pass;
    std::uint64_t calls = 0;
    CounterAmounts amounts;
    // Whether threads that did not call the region of their process added to those.
    bool others_added = false;
    // The longest thread's time is then not the time in which the events happened.
    bool threads_took_turns = false;
    // Its threads' time, how much of that went into reading, and how much lay in earlier intervals.
    std::uint64_t spent_ns = 0;
    std::uint64_t reading_ns = 0;
    std::uint64_t earlier_ns = 0;

    // Time and each group of counters are read in turn, so each covers a little more than the next.
    [[nodiscard]] bool is_brief() const { return spent_ns / 20 < reading_ns; }
    [[nodiscard]] bool began_earlier() const { return spent_ns / 20 < earlier_ns; }
  };

  RegionTable(std::size_t events, std::size_t passes, bool by_thread)
      : events_{events}, passes_{passes}, by_thread_{by_thread} {}

  // Takes the regions of one pass. If the arena is damaged or full it takes none, and notes why.
  void add_pass(RegionMonitor& monitor, std::size_t pass, Notes& notes);
  // Takes what has happened since the last interval.
  void add_interval(RegionMonitor& monitor);

  // Outer before inner, in order of first entry, and each followed by its threads.
  [[nodiscard]] std::vector<const Row*> rows() const;

 private:
  class Loader;
  struct Node {
    Row all;
    std::map<std::pair<int, int>, Row> threads;
    std::vector<Node*> inner;
    std::map<std::string, Node*> inner_by_name;
  };

  [[nodiscard]] Row new_row(Part part) const;

  std::size_t events_;
  std::size_t passes_;
  bool by_thread_;
  Node root_;
  std::deque<Node> nodes_;
};

}  // namespace pm
