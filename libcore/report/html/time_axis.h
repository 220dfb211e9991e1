// The time axis and the words that the timelines and the maps over time share.
#pragma once

#include "report/html/scale.h"
#include "report/html/series.h"

namespace pm {

// Marks are drawn on a square of this size, which is stretched to fit. Text is not.
inline constexpr int chart_units = 10'000;

class TimeAxis {
 public:
  // There is at least one column.
  explicit TimeAxis(const std::vector<TimeColumn>& columns)
      : TimeAxis{columns.front().start, columns.back().end} {}
  TimeAxis(Duration start, Duration end);

  // From 0 to chart_units.
  [[nodiscard]] int x(Duration time) const;
  // The ticks and their labels, below an SVG element's box.
  [[nodiscard]] std::string markup() const;

 private:
  LinearScale scale_;
};

// The unit of a definition's values as they are drawn, such as B/s for a total in B.
std::string drawn_unit(const Definition& definition);
// What they are, such as "per second".
std::string drawn_meaning(const Definition& definition);
// What the pointer shows for a cell, such as "0.100 to 0.200 s: 5 k/s to 8 k/s".
std::string hint_markup(const TimeCell& cell, Duration start, Duration end, std::string_view unit);
// Plain text, such as "489.6 k/s".
std::string drawn_words(const TimePeak& peak, const Definition& definition);
// Markup, such as "489.6 k/s (4,892 in 9.991 ms) at 0.250 s".
std::string peak_markup(const TimePeak& peak, const Definition& definition);
// A sentence of markup on a short interval whose value exceeds `top`, or else nothing.
std::string short_peak_markup(const TimeSeries& series, const Definition& definition, double top);

}  // namespace pm
