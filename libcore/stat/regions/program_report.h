// What a program says of itself through the library, its regions and its counters, as records.
#pragma once

#include "stat/regions/region_records.h"

namespace pm {

class ProgramReport {
 public:
  // The selection must outlive it.
  ProgramReport(const Selection& selection, bool by_thread)
      : selection_{selection}, regions_{selection.events.size(), selection.passes, by_thread} {}

  // As the delay of -D ends. The totals of the program's counters then count from here.
  void restart_counters(const RegionPlan& plan);

  // Appends the regions that a thread was in since the last call, and any definition that they
  // need.
  void extend_interval(RegionMonitor& monitor, Header& header, RecordSet& interval, Notes& notes);

  // As a pass ends. Unless an app:: event was asked for, the first pass gives all of the program's
  // counters.
  void collect(RegionMonitor& monitor, std::size_t pass, Notes& notes);

  // Appends definitions, parts and records, and notes what regions lack.
  void extend(Header& header, RecordSet& totals, Notes& notes) const;

 private:
  void collect_counters(const RegionPlan& plan);
  // Gives the number to add to a definition of `counters_`, for its place in the header.
  std::size_t add_counters(Header& header, RecordSet& totals) const;
  void add_region(const RegionTable::Row& row, Header& header, RecordSet& record_set) const;
  void add_stated(const RegionTable::Row& row, std::size_t shift, RecordSet& totals) const;
  void add_notes(const std::vector<const RegionTable::Row*>& rows, const Header& header,
                 const RecordSet& totals, Notes& notes) const;

  const Selection& selection_;
  RegionTable regions_;
  RegionRecords records_{selection_};
  // The counters that nobody named, with the rates of those that state a quantity.
  Selection counters_;
  TallyTable counter_tallies_{0};
  // What they had at the end of the delay, by event and part.
  std::map<std::tuple<std::size_t, Dimension, int>, Number> before_delay_;
  RegionRecords stated_records_{counters_};
};

}  // namespace pm
