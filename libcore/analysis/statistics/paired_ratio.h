// The ratio of two commands' values, from rounds in which each ran once, in random order.
#pragma once

#include <optional>
#include <span>

#include "model/value.h"

namespace pm {

// Fewer rounds cannot tell a difference from noise that has two modes.
inline constexpr std::size_t least_rounds_to_judge = 3;

struct PairedRatio {
  // Nothing if the first command's mean is zero.
  std::optional<double> ratio;
  // Nothing if the rounds do not bound it.
  std::optional<double> low;
  std::optional<double> high;
  // Whether the interval leaves 1 out.
  bool significant = false;
};

// Drift cancels within a round, and the random order makes what is left symmetric however skewed
// the noise is, which is what Student's t needs. Positive values give the geometric mean of the
// rounds' ratios; others the ratio of the means, with Fieller's interval.
// `alpha` is the chance of calling equal commands different. `step` is the values' resolution:
// three counts that agree by chance do not show that there is no noise.
PairedRatio paired_ratio(std::span<const Number> first, std::span<const Number> other, double alpha,
                         double step);

// The standard deviation of a round's ratio, as a share of it. The values are positive.
double relative_noise(std::span<const Number> first, std::span<const Number> other);

}  // namespace pm
