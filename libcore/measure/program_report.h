// What a program says of itself through the library, its regions and its counters, as records.
#pragma once

#include "measure/region_sheet.h"

namespace pm {

class ProgramReport {
 public:
  // The selection must outlive it.
  ProgramReport(const Selection& selection, bool by_thread)
      : selection_{selection}, regions_{selection.events.size(), selection.passes, by_thread} {}

  // As a pass ends, `longest` after its board was made. Unless an app:: event was asked for, the
  // first pass gives all of the program's counters.
  void collect(const RegionPlan& plan, std::size_t pass, Duration longest, Notes& notes);

  // Appends definitions, parts and records, and notes what regions lack.
  void extend(Header& header, Slice& totals, Notes& notes) const;

 private:
  void collect_counters(const Board& board);
  void add_counters(Header& header, Slice& totals) const;
  void add_region(const RegionSheet::Row& row, std::size_t calls, Slice& totals) const;

  const Selection& selection_;
  RegionSheet regions_;
  Selection counters_;
  Sheet counter_sheet_{0};
};

}  // namespace pm
