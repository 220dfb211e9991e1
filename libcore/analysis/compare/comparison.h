// What the runs of a comparison or a sweep say: means, ratios to the first command, and speed-ups.
#pragma once

#include "analysis/compare/rounds.h"
#include "analysis/statistics/paired_ratio.h"

namespace pm {

// The chance that equal commands differ anywhere in a report. It is under the 5 % that is promised,
// to allow for noise that is far from normal.
inline constexpr double comparison_alpha = 0.03;

// One subject of one variant.
struct Measured {
  // From the runs that had it.
  std::vector<Number> values;
  // Unavailable if there is no such run.
  Value mean;
  std::optional<Spread> spread;
  // Whether no run had so much as an unavailable value, as for a region of another command.
  bool is_missing = false;

  // Only of elapsed times, against the least value of Comparison::axis.
  std::optional<PairedRatio> speedup;
  // The speed-up divided by the factor by which the parameter grew.
  std::optional<double> efficiency;
};

// One subject of one variant, beside that of the variant that it is compared with.
struct Compared {
  // From the rounds in which both had it.
  std::vector<Number> first_values;
  std::vector<Number> values;
  // The means, which are unavailable if there is no such round.
  Value first_mean;
  Value mean;
  // Whether one of the two never had it.
  bool is_one_sided = false;
  PairedRatio ratio;
  // Of this one interval.
  double confidence = 0;
};

struct PairedCheck {
  Check check;
  // For one that is undecided, unless no number of runs is likely to do.
  std::optional<std::size_t> runs_needed;
};

struct VariantResult {
  Variant variant;
  std::size_t runs = 0;
  // By subject.
  std::vector<Measured> measured;
  // By subject. Empty if this variant is its own first, or either of them never ran.
  std::vector<Compared> compared;
  std::vector<PairedCheck> checks;
};

struct Comparison {
  ComparisonPlan plan;
  MachineInfo machine;
  std::vector<Subject> subjects;
  std::vector<VariantResult> results;
  // The first parameter whose values are several numbers.
  std::optional<std::size_t> axis;
  RoundsOutcome outcome;
  Notes notes;

  // The least and the most runs of a variant that ran.
  [[nodiscard]] std::pair<std::size_t, std::size_t> runs() const;
  [[nodiscard]] bool is_worth_a_report() const;
};

Comparison compare_trials(const ComparisonPlan& plan, const std::vector<Variant>& variants,
                          const TrialRunner& runner, const RunProgress& progress);

}  // namespace pm
