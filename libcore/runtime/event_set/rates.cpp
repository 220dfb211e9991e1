#include "pm/rates.h"

#include <array>

#include "base/text.h"

namespace pm {
namespace {

// The total, what its rate is divided by, and the time.
EventSet open_rate_events(RateMeter::Kind kind, RateMeter::Coverage coverage) {
  constexpr std::array lists{"instructions,cycles,elapsed", "fp.instructions,elapsed",
                             "flops,elapsed"};
  const char* names = lists.at(static_cast<std::size_t>(kind));
  return coverage == RateMeter::Coverage::thread ? EventSet{names} : EventSet::for_process(names);
}

void require_counted_rate(const EventSet& events, const EventValues& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i].available())
      throw Error{fmt::format("cannot count {}: {}", events.name(i), values[i].reason())};
  }
}

}  // namespace

RateMeter::RateMeter(Kind kind, Coverage coverage)
    : kind_{kind}, events_{open_rate_events(kind, coverage)} {
  events_.start();
  const EventValues values = events_.read();
  // A counter that waits for its turn on the PMU may yet get one.
  if (values[0].cause() != PM_CAUSE_TOO_SHORT) require_counted_rate(events_, values);
}

pm_rate RateMeter::next() {
  const EventValues values = events_.read();
  require_counted_rate(events_, values);
  const std::int64_t total = values[0].count();
  const double divisor = values[1].number();
  if (divisor <= last_divisor_)
    throw Error{
        fmt::format("no {} passed since the last call", kind_ == Kind::ipc ? "cycle" : "time")};
  const auto increase = static_cast<double>(std::max<std::int64_t>(total - last_total_, 0));
  const double rate = increase / (divisor - last_divisor_);
  last_total_ = total;
  last_divisor_ = divisor;
  return {total, values[values.size() - 1].number(), rate,
          std::min(values[0].coverage(), values[1].coverage())};
}

}  // namespace pm
