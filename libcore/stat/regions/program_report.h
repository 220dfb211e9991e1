// What a program says of itself through the library, its regions and its counters, as records.
#pragma once

#include "metrics/selection.h"
#include "stat/regions/region_table.h"

namespace pm {

class ProgramReport {
 public:
  // The selection must outlive it.
  ProgramReport(const Selection& selection, bool by_thread)
      : selection_{selection}, regions_{selection.events.size(), selection.passes, by_thread} {}

  // As a pass ends, `longest` after its arena was made. Unless an app:: event was asked for, the
  // first pass gives all of the program's counters.
  void collect(const RegionPlan& plan, std::size_t pass, Duration longest, Notes& notes);

  // Appends definitions, parts and records, and notes what regions lack.
  void extend(Header& header, RecordSet& totals, Notes& notes) const;

 private:
  void collect_counters(const Arena& arena);
  void add_counters(Header& header, RecordSet& totals) const;
  void add_region(const RegionTable::Row& row, std::size_t calls, RecordSet& totals) const;
  void find_windows(const ThreadPlan& plan);

  const Selection& selection_;
  RegionTable regions_;
  // What each metric's operands are read from: a group of the thread's counters, or the clock.
  struct Windows {
    bool clock = false;
    std::set<std::uint32_t> groups;
  };
  std::vector<Windows> windows_;
  Selection counters_;
  TallyTable counter_tallies_{0};
};

}  // namespace pm
