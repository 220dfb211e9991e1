// A timeline as sparklines, redrawn in place on a terminal.
#pragma once

#include <deque>
#include <map>

#include "os/output/output.h"
#include "report/table/text.h"

namespace pm {

class LiveView {
 public:
  LiveView(const Header& header, bool colour)
      : header_{header},
        definitions_{timeline_definitions(header)},
        labels_{column_labels(header)},
        colour_{colour} {}

  // What replaces the previous frame on the screen.
  std::string frame_for(const RecordSet& record_set, TerminalSize size);

 private:
  // Empty where the value was unavailable.
  using History = std::deque<std::optional<double>>;
  using Key = std::pair<std::size_t, std::string>;

  [[nodiscard]] double height_of(const Record& record, const Interval& interval) const;

  const Header& header_;
  std::vector<std::size_t> definitions_;
  std::vector<std::string> labels_;
  bool colour_;
  // Only of the rows on the screen.
  std::map<Key, History> histories_;
  std::vector<Column> columns_{
      {Align::left, 1}, {Align::left}, {Align::right, 2, 13}, {Align::left}};
  std::size_t lines_drawn_ = 0;
};

// The last `width` values, as bars from zero to the largest of them.
std::string sparkline(const std::deque<std::optional<double>>& values, std::size_t width);

}  // namespace pm
