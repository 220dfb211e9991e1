#include "report/html/time_axis.h"

#include "base/text.h"

namespace pm {

TimeAxis::TimeAxis(Duration start, Duration end)
    : scale_{start.count() / 1e9L, std::max(end, start + Duration{1}).count() / 1e9L} {}

int TimeAxis::x(Duration time) const {
  return static_cast<int>(scale_.place(time.count() / 1e9L) * chart_units + 1e-6);
}

std::string TimeAxis::markup() const {
  std::string markup = R"(<line class="axis" x2="100%" y1="100%" y2="100%"/>)";
  for (const Number tick : round_ticks(scale_, 6)) {
    markup += fmt::format(R"x(<svg x="{0:.2f}%" y="100%"><path class="axis" d="M0 0v5"/></svg>)x"
                          R"x(<text class="middle" x="{0:.2f}%" y="100%" dy="20">{1}</text>)x",
                          scale_.place(tick) * 100, tick_words(tick, "s"));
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

}  // namespace pm
