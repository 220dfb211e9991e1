#include "report/html/time_axis.h"

#include "base/text.h"
#include "report/html/markup.h"

namespace pm {

TimeAxis::TimeAxis(Duration start, Duration end)
    : scale_{start.count() / 1e9L, std::max(end, start + Duration{1}).count() / 1e9L} {}

int TimeAxis::x(Duration time) const {
  return static_cast<int>(scale_.place(time.count() / 1e9L) * chart_units + 1e-6);
}

std::string TimeAxis::markup() const {
  std::string markup = R"(<line class="axis" x2="100%" y1="100%" y2="100%"/>)";
  // A narrow chart hides every other label.
  bool is_minor = false;
  for (const Number tick : round_ticks(scale_, 6)) {
    markup +=
        fmt::format(R"x(<svg x="{0:.2f}%" y="100%"><path class="axis" d="M0 0v5"/></svg>)x"
                    R"x(<text class="middle{2}" x="{0:.2f}%" y="100%" dy="20">{1}</text>)x",
                    scale_.place(tick) * 100, tick_words(tick, "s"), is_minor ? " minor" : "");
    is_minor = !is_minor;
  }
  return markup;
}

std::string drawn_unit(const Definition& definition) {
  if (!definition.is_drawn_as_rate()) return definition.unit;
  if (definition.unit == "s") return "";
  return definition.unit == "J" ? "W" : definition.unit + "/s";
}

std::string drawn_meaning(const Definition& definition) {
  if (definition.kind == Definition::Kind::level) return "level";
  if (!definition.is_drawn_as_rate()) return "in each interval";
  if (definition.name == "task-clock" && definition.unit == "s") return "per second: CPUs busy";
  return definition.unit == "s" ? "seconds per second" : "per second";
}

std::string hint_markup(const TimeCell& cell, Duration start, Duration end, std::string_view unit) {
  std::string text = "no value";
  if (cell.values > 0) {
    text = (cell.estimated != 0 ? "~" : "") + tick_words(cell.low, unit) +
           (cell.low == cell.high ? "" : " to " + tick_words(cell.high, unit));
  }
  return fmt::format("{:.3f} to {:.3f} s: {}", to_seconds(start), to_seconds(end), html_text(text));
}

std::string drawn_words(const TimePeak& peak, const Definition& definition) {
  if (!definition.is_drawn_as_rate()) return value_words(peak.amount, with_all_digits(definition));
  const std::string unit = drawn_unit(definition);
  return (peak.amount.status == Status::estimated ? "~" : "") + tick_words(peak.drawn, unit) +
         (!unit.empty()                     ? ""
          : definition.name == "task-clock" ? " CPUs busy"
                                            : " s/s");
}

std::string peak_markup(const TimePeak& peak, const Definition& definition) {
  std::string words = drawn_words(peak, definition);
  if (definition.is_drawn_as_rate()) {
    words += fmt::format(" ({} in {})", value_words(peak.amount, definition),
                         amount_words(to_seconds(peak.interval.length), {.unit = "s"}));
  }
  return fmt::format("{} at {:.3f} s", html_text(words), to_seconds(peak.interval.end));
}

std::string short_peak_markup(const TimeSeries& series, const Definition& definition, double top) {
  if (!series.short_peak || series.short_peak->drawn <= top) return {};
  return " A short interval, which does not set the scale, has " +
         peak_markup(*series.short_peak, definition) + ".";
}

}  // namespace pm
