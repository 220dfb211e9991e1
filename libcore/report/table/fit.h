// Fits a table to the terminal's width, without leaving out or cutting any cell.
#pragma once

#include <cstdint>
#include <set>

#include "os/output/output.h"
#include "report/table/text.h"

namespace pm {

Display display_of(const Output& output);
// The terminal's width, or a fixed one for a file or a pipe.
std::size_t table_width(const Display& display);

struct TableShape {
  // How many columns at the left name a row.
  std::size_t name_columns = 1;
  // The columns that stay with the one before them. So do those with a gap of 1, such as a unit.
  std::set<std::size_t> joined;
  // The columns that matter least. If the table must be divided, these leave the first part.
  std::set<std::size_t> details;
  // Whether the last column has words, which a terminal wraps.
  bool ends_in_words = false;
  // A longer first cell gets a line of its own, so that it does not push every row's values away.
  std::size_t widest_name = SIZE_MAX;
};

// As lay_out(). Columns that do not fit go into further tables, which repeat the rows' names.
std::string fitted_table(std::vector<Column> columns, std::vector<Row> rows, const Display& display,
                         const TableShape& shape = {});

}  // namespace pm
