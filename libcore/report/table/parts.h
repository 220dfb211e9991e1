// The tables of a measurement's parts: its threads or CPUs, regions, workers and codelets.
#pragma once

#include "report/table/text.h"
#include "report/text/footnotes.h"

namespace pm {

// "n/a [1]", where a column has no room for more.
Cell unavailable_cell(const Record& record, Footnotes& footnotes);

struct PartTables {
  std::string above_totals;
  std::string below_totals;
  Notes notes;
};

PartTables part_tables(const Header& header, const RecordSet& totals, const RecordGrid& grid,
                       const Display& display, Footnotes& footnotes);

// Of a record set whose parts are ranks or hosts, and their regions. `whole` is the job's totals.
std::string member_tables(const Header& header, RecordGrid::PartRecords whole,
                          const RecordSet& members, const std::string& heading,
                          const Display& display, Footnotes& footnotes);

}  // namespace pm
