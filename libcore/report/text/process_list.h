// The processes of a result, ranked and named for the table and the HTML report.
#pragma once

#include "model/record_grid.h"

namespace pm {

struct ListedProcess {
  // Into RecordSet::parts.
  std::size_t part = 0;
  // Its CPU time, or without that the first count, or its lifetime.
  Number cost = 0;
  std::optional<double> cpu_s;
  std::optional<double> lifetime_s;
};

// The costliest first. Regions are left out. Threads are ranked in the same way.
std::vector<ListedProcess> list_processes(const Header& header, const RecordSet& totals,
                                          const RecordGrid& grid,
                                          Dimension dimension = Dimension::process);

// "cc1" for "/usr/lib/gcc/cc1 -quiet main.c".
std::string program_of(std::string_view command);
// Printable, and at most `width` cells. A compiler's line keeps the files that it reads.
std::string short_command(std::string_view command, std::size_t width);

}  // namespace pm
