// Reads what locates a saved record: its run, interval, rank or host, and its part.
#pragma once

#include "model/result.h"
#include "saved/json_value.h"

namespace pm {

struct Coordinates {
  // A record has at most one of these three.
  std::optional<std::size_t> run;
  // Its length is negative if the record does not give it.
  std::optional<Interval> interval;
  std::optional<RankOrHost> member;
  Part part;

  [[nodiscard]] bool is_total() const { return !run && !interval && !member; }
};

// Both throw JsonFault.
Coordinates read_coordinates(const JsonValue& record);
std::optional<Duration> read_duration(const JsonValue& seconds);

}  // namespace pm
