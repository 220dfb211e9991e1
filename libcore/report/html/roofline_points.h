// Where a program and its regions lie on a roofline, from whichever names were measured.
#pragma once

#include "report/html/markup.h"

namespace pm {

struct RooflinePoint {
  std::size_t part = 0;
  // "double precision", say.
  std::string precision;
  // The ceiling that bounds it.
  std::string peak_name;
  // In FLOP/s. It is available.
  Value rate;
  // In FLOP/B of memory traffic.
  std::optional<Value> intensity;

  [[nodiscard]] bool is_estimate() const {
    return rate.status == Status::estimated ||
           (intensity && intensity->status == Status::estimated);
  }
};

struct RooflinePoints {
  // The program's, and then those of its longest regions. All fit on logarithmic axes.
  std::vector<RooflinePoint> points;
  // Markup: why the program has no full point, and what to measure.
  std::string advice;
};

RooflinePoints find_roofline_points(HtmlPage& page);

}  // namespace pm
