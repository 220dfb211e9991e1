#include "analysis/statistics/statistics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace pm {
namespace {

// The share of the distribution between -t and t: Abramowitz and Stegun, 26.7.3 and 26.7.4.
double share_within(double t, std::size_t degrees) {
  const double angle = std::atan(t / std::sqrt(static_cast<double>(degrees)));
  const double sine = std::sin(angle);
  const double cosine = std::cos(angle);
  const bool odd = degrees % 2 == 1;
  double term = odd ? cosine : 1;
  double sum = 0;
  for (std::size_t power = odd ? 1 : 0; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return odd ? (angle + sine * sum) * 2 / std::numbers::pi : sine * sum;
}

Number median_of(std::vector<Number> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double log_choose(std::size_t all, std::size_t some) {
  const auto log_factorial = [](std::size_t n) { return std::lgamma(static_cast<double>(n) + 1); };
  return log_factorial(all) - log_factorial(some) - log_factorial(all - some);
}

// For two like samples of `size`: the chance that the `low`th least value of one is above the
// `high`th least of the other. The other then has `high` or more of the low + high - 1 least.
double chance_apart(std::size_t size, std::size_t low, std::size_t high) {
  const std::size_t least = low + high - 1;
  double chance = 0;
  for (std::size_t own = high; own <= std::min(size, least); ++own) {
    chance += std::exp(log_choose(size, own) + log_choose(size, least - own) -
                       log_choose(2 * size, least));
  }
  return chance;
}

}  // namespace

Number as_it_is_saved(Number number) {
  if (number > 1e15 && number <= UINT64_MAX) return static_cast<std::uint64_t>(number);
  if (number < -1e15 && number >= INT64_MIN) return static_cast<std::int64_t>(number);
  return static_cast<double>(number);
}

double student_t(std::size_t degrees_of_freedom, double alpha) {
  // Every record of a result asks for the same one.
  thread_local std::map<std::pair<std::size_t, double>, double> known;
  const auto [entry, added] = known.try_emplace({degrees_of_freedom, alpha});
  if (!added) return entry->second;
  double low = 0;
  double high = 2;
  while (share_within(high, degrees_of_freedom) < 1 - alpha && high < 1e15) high *= 2;
  for (int step = 0; step < 52; ++step) {
    const double middle = (low + high) / 2;
    (share_within(middle, degrees_of_freedom) < 1 - alpha ? low : high) = middle;
  }
  return entry->second = high;
}

// Working from the first value keeps equal values exact, however large.
Moments moments_of(std::span<const Number> values) {
  const auto count = static_cast<Number>(values.size());
  Number offset = 0;
  for (const Number value : values) offset += value - values[0];
  offset /= count;
  Number squares = 0;
  for (const Number value : values) {
    const Number deviation = value - values[0] - offset;
    squares += deviation * deviation;
  }
  return {values[0] + offset, count < 2 ? 0 : static_cast<double>(squares / (count - 1))};
}

Spread spread_of(std::span<const Number> values) {
  const auto [min, max] = std::minmax_element(values.begin(), values.end());
  Spread spread{values.size(), *min, *max};
  if (values.size() < 2) return spread;
  spread.stddev = std::sqrt(moments_of(values).variance);
  spread.ci95 = student_t(values.size() - 1, 0.05) * *spread.stddev /
                std::sqrt(static_cast<double>(values.size()));
  return spread;
}

Number statistic_of(Statistic statistic, std::span<const Number> values) {
  if (statistic == Statistic::mean) return moments_of(values).mean;
  if (statistic == Statistic::median) return median_of({values.begin(), values.end()});
  return statistic == Statistic::min ? std::ranges::min(values) : std::ranges::max(values);
}

std::optional<Bounds> order_bounds(Statistic statistic, std::span<const Number> values,
                                   double alpha) {
  std::vector<Number> sorted{values.begin(), values.end()};
  std::ranges::sort(sorted);
  const std::size_t size = sorted.size();
  std::size_t low = statistic == Statistic::median ? (size + 1) / 2 : 1;
  std::size_t high = statistic == Statistic::median ? size / 2 + 1 : 1;
  for (; high <= size; ++high) {
    if (chance_apart(size, low, high) <= alpha / 2) {
      if (statistic == Statistic::max) return Bounds{sorted[size - high], sorted.back()};
      return Bounds{sorted[low - 1], sorted[high - 1]};
    }
    if (low > 1) --low;
  }
  return std::nullopt;
}

std::vector<std::size_t> outliers_in(std::span<const Number> values, Number least) {
  // The standard deviation of a normal distribution, in median absolute deviations.
  constexpr Number normal_scale = 1.4826;
  if (values.size() < 4) return {};
  const Number median = median_of({values.begin(), values.end()});
  std::vector<Number> distances;
  for (const Number value : values) distances.push_back(std::abs(value - median));
  const Number far =
      std::max({10 * normal_scale * median_of(distances), std::abs(median) / 10, least});
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (distances[i] > far) found.push_back(i);
  }
  return found;
}

}  // namespace pm
