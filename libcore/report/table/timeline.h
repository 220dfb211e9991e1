// A timeline as a table that grows downwards.
#pragma once

#include "report/table/text.h"

namespace pm {

// A row for each interval and part. Where a terminal is too narrow for that, or there are very many
// names, a row for each value.
class TimelineTable {
 public:
  TimelineTable(const Header& header, const Display& display);

  std::string rows_for(const RecordSet& record_set);

 private:
  void plan_columns(const std::vector<std::size_t>& definitions, std::size_t part_width);
  void make_room_for_regions(const RecordSet& record_set);
  // `row` begins with the time and the part's label.
  void add_rows(Row row, RecordGrid::PartRecords part, std::vector<Row>& rows) const;

  const Header& header_;
  Display display_;
  // Into `headings_`, by definition.
  std::map<std::size_t, std::size_t> column_numbers_;
  std::vector<Column> columns_;
  Row headings_;
  bool row_per_value_ = false;
  // Zero until an interval has a region.
  std::size_t region_columns_ = 0;
  std::size_t rows_since_headings_ = 0;
};

}  // namespace pm
