// Which ceiling bounds a point, for the number of threads that ran it.
#pragma once

#include "analysis/roofline/points.h"
#include "saved/ceilings.h"

namespace pm {

struct ThreadCeilings {
  int threads = 0;
  std::vector<SavedCeiling> ceilings;
  // Whether pm-bench did not measure this number of threads. Each ceiling is then the lower of two:
  // that of the next larger number, and that of the next smaller one in proportion.
  bool is_interpolated = false;
};

// Those that apply: for a point with no known number of threads, all that were measured. Past the
// largest measured number, threads share those CPUs and so their ceilings.
std::vector<ThreadCeilings> ceilings_for(const SavedCeilings& saved, std::optional<int> threads);

struct RooflineBound {
  SavedCeiling ceiling;
  // The point's rate as a share of what the ceiling allows at its intensity.
  Number share = 0;
};

// The lower of the two ceilings above the point; without an intensity, the peak rate. Nothing if
// one of them is unavailable.
std::optional<RooflineBound> bound_of(const RooflinePoint& point,
                                      const std::vector<SavedCeiling>& ceilings);

}  // namespace pm
