// Where a program and its regions lie on a roofline, from whichever names were measured or stated.
#pragma once

#include "model/record_grid.h"

namespace pm {

struct RooflinePoint {
  std::size_t part = 0;
  // "double precision", say.
  std::string precision;
  // The ceiling of operations of that precision.
  std::string peak_name;
  // In FLOP/s. It is available, and may be zero.
  Value rate;
  // In FLOP/B, and in B/s, of memory traffic.
  std::optional<Value> intensity;
  std::optional<Value> bandwidth;
  // Whether the program stated the operations or the bytes.
  bool is_stated = false;
  // Known only for regions.
  std::optional<int> threads;

  [[nodiscard]] bool is_estimate() const {
    return rate.status == Status::estimated ||
           (intensity && intensity->status == Status::estimated);
  }
};

struct RooflinePoints {
  // The program's, and then those of its regions.
  std::vector<RooflinePoint> points;
  // The regions that have no point because their rate or intensity carries a warning.
  std::vector<std::size_t> doubtful_parts;
  // Of the program: whether its memory traffic is zero, and the first reason why something that
  // was asked for is unavailable.
  bool has_no_traffic = false;
  std::shared_ptr<const Problem> problem;
};

RooflinePoints find_roofline_points(const Header& header, const RecordSet& totals,
                                    const RecordGrid& grid);

}  // namespace pm
