// Means, spreads and Student's t.
#pragma once

#include <span>

#include "metrics/formula/reference.h"
#include "model/result.h"

namespace pm {

// Rounded to the double or 64-bit integer that JSON stores, so that --from shows the same digits.
Number as_it_is_saved(Number number);

// The t that a share `alpha` of Student's distribution lies beyond, on both sides together.
double student_t(std::size_t degrees_of_freedom, double alpha);

struct Moments {
  Number mean = 0;
  // Of the sample, so zero for one value.
  double variance = 0;
};
// These take at least one value.
Moments moments_of(std::span<const Number> values);
Spread spread_of(std::span<const Number> values);
Number statistic_of(Statistic statistic, std::span<const Number> values);

// Two of the values, between which their median, minimum or maximum is taken to lie. Whatever the
// distribution, the bounds of two like samples are apart with a chance of at most `alpha`. Nothing
// if the values are too few for that.
std::optional<Bounds> order_bounds(Statistic statistic, std::span<const Number> values,
                                   double alpha);

// The indices of the values that lie far from the median: by ten robust standard deviations, by a
// tenth of it, and by `least`. Fewer than four values have none.
std::vector<std::size_t> outliers_in(std::span<const Number> values, Number least);

}  // namespace pm
