// The regions of all threads, processes and passes, as one tree.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "counting/tally_table.h"
#include "runtime/regions/region_plan.h"

namespace pm {

class RegionTable {
 public:
  struct Row {
    TallyTable::Row counts;
    // Of the first pass that has the region.
    std::uint64_t calls = 0;
    std::optional<std::size_t> first_pass;
    // The longest thread's, by pass. Empty if no call ended in that pass.
    std::vector<std::optional<std::uint64_t>> elapsed_ns;
    // Whether a call had not ended when the arena was read, so that the sums lack it.
    bool cut_short = false;
    // Of the first pass: its threads' time, how much of that went into reading, the latest of their
    // first begins and the earliest of their last ends.
    std::uint64_t spent_ns = 0;
    std::uint64_t reading_ns = 0;
    std::uint64_t last_arrival_ns = 0;
    std::uint64_t first_departure_ns = UINT64_MAX;

    // The longest thread's time is then not the time in which the events happened.
    [[nodiscard]] bool threads_took_turns() const { return last_arrival_ns > first_departure_ns; }
    [[nodiscard]] bool had_several_threads() const {
      return first_pass && spent_ns > elapsed_ns[*first_pass].value_or(0);
    }
    // Time and each group of counters are read in turn, so each covers a little more than the next.
    [[nodiscard]] bool is_brief() const { return spent_ns / 20 < reading_ns; }
  };

  RegionTable(std::size_t events, std::size_t passes, bool by_thread)
      : events_{events}, passes_{passes}, by_thread_{by_thread} {}

  // Takes the regions of one pass. If the arena is damaged or full it takes none, and notes why.
  void add(const RegionPlan& plan, std::size_t pass, Duration longest, Notes& notes);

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
