#include "analysis/statistics/paired_ratio.h"

#include <cmath>
#include <vector>

#include "analysis/statistics/statistics.h"

namespace pm {
namespace {

using Series = std::span<const Number>;

std::optional<double> finite_or_nothing(Number number) {
  const auto rounded = static_cast<double>(number);
  return std::isfinite(rounded) ? std::optional{rounded} : std::nullopt;
}

// Relative to the first round's ratio, so that a constant one comes out exactly.
Moments log_ratio_moments(Series first, Series other) {
  std::vector<Number> logs;
  for (std::size_t i = 0; i < first.size(); ++i)
    logs.push_back(std::log(static_cast<double>(other[i] / first[i] / (other[0] / first[0]))));
  return moments_of(logs);
}

// Values that never vary and have no resolution leave only the signs of the rounds as evidence.
bool can_judge(std::size_t rounds, double variance, double alpha) {
  return rounds >= least_rounds_to_judge &&
         (variance > 0 || std::pow(0.5, static_cast<double>(rounds - 1)) <= alpha);
}

PairedRatio geometric_ratio(Series first, Series other, double alpha, double step) {
  const auto rounds = static_cast<double>(first.size());
  auto [mean, variance] = log_ratio_moments(first, other);
  for (const Series values : {first, other}) {
    const auto relative_step = static_cast<double>(step / moments_of(values).mean);
    variance += relative_step * relative_step / 4;
  }
  const Number ratio = other[0] / first[0] * std::exp(mean);
  PairedRatio result{finite_or_nothing(ratio)};
  if (!can_judge(first.size(), variance, alpha)) return result;
  const Number factor = std::exp(student_t(first.size() - 1, alpha) * std::sqrt(variance / rounds));
  result.low = finite_or_nothing(ratio / factor);
  result.high = finite_or_nothing(ratio * factor);
  result.significant = ratio / factor > 1 || ratio * factor < 1;
  return result;
}

// The interval holds each r for which the mean of other - r * first could be zero.
PairedRatio ratio_of_means(Series first, Series other, double alpha, double step) {
  std::vector<Number> differences;
  for (std::size_t i = 0; i < first.size(); ++i) differences.push_back(other[i] - first[i]);
  const Moments a = moments_of(first);
  const Moments b = moments_of(other);
  const Moments difference = moments_of(differences);
  const double rounding = step * step / 4;
  PairedRatio result{a.mean == 0 ? std::nullopt : finite_or_nothing(b.mean / a.mean)};
  if (!can_judge(first.size(), difference.variance + rounding, alpha)) return result;

  const double t = student_t(first.size() - 1, alpha);
  const Number k = t * t / static_cast<double>(first.size());
  result.significant = difference.mean * difference.mean > k * (difference.variance + 2 * rounding);
  const Number square = a.mean * a.mean - k * (a.variance + rounding);
  const Number linear = a.mean * b.mean - k * (a.variance + b.variance - difference.variance) / 2;
  const Number constant = b.mean * b.mean - k * (b.variance + rounding);
  if (square <= 0) return result;
  const Number root = std::sqrt(std::max<Number>(linear * linear - square * constant, 0));
  const auto negative = [](Number value) { return value < 0; };
  const bool has_sign =
      std::ranges::any_of(first, negative) || std::ranges::any_of(other, negative);
  result.low = finite_or_nothing((has_sign || linear > root ? linear - root : 0) / square);
  result.high = finite_or_nothing((linear + root) / square);
  return result;
}

}  // namespace

PairedRatio paired_ratio(Series first, Series other, double alpha, double step) {
  const auto positive = [](Number value) { return value > 0; };
  return std::ranges::all_of(first, positive) && std::ranges::all_of(other, positive)
             ? geometric_ratio(first, other, alpha, step)
             : ratio_of_means(first, other, alpha, step);
}

double relative_noise(Series first, Series other) {
  return std::sqrt(log_ratio_moments(first, other).variance);
}

}  // namespace pm
