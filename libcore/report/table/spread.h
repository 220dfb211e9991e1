// What a summary says about repeats, ranks, a baseline and conditions.
#pragma once

#include "report/table/text.h"
#include "report/text/footnotes.h"

namespace pm {

// Of a record that has a baseline, such as "+2.10 %".
std::string change_text(const Record& record);

// The columns that follow a value and its unit. There are none for a plain measurement.
class SpreadColumns {
 public:
  explicit SpreadColumns(const RecordSet& totals, const Outcome& outcome);

  [[nodiscard]] bool empty() const { return !spread_ && !balance_ && !baseline_; }
  [[nodiscard]] const char* value_heading() const {
    return balance_ ? "all ranks" : spread_ ? "mean" : "value";
  }
  [[nodiscard]] std::vector<Column> columns() const;
  [[nodiscard]] Row headings() const;
  [[nodiscard]] Row cells(const Record& record, const Definition& definition) const;

 private:
  bool spread_ = false;
  bool balance_ = false;
  bool baseline_ = false;
};

// A line on the ranks, the runs and the baseline, or nothing.
std::string series_text(const Header& header, const Outcome& outcome, const Display& display);
// A line for each condition, after a blank one.
std::string checks_text(const Outcome& outcome, const Display& display, Footnotes& footnotes);

}  // namespace pm
