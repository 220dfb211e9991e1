// Compares commands with the first, from runs that are interleaved in random order.
#pragma once

#include "analysis/statistics/paired_ratio.h"
#include "stat/runner.h"

namespace pm {

// The chance that equal commands differ anywhere in a report. It is under the 5 % that is promised,
// to allow for noise that is far from normal.
inline constexpr double comparison_alpha = 0.03;

struct ComparisonPlan {
  // As typed.
  std::vector<std::string> commands;
  // Of each command. Without `runs`, warm-up runs choose the number.
  std::optional<std::size_t> runs;
  std::optional<std::size_t> warmup;
  std::uint64_t seed = 0;
};

// One value of one command, beside the first command's.
struct Compared {
  std::size_t command = 0;
  Definition definition;
  // Only its region and whether that is of the whole process are set.
  Part part;
  // From the rounds in which both had it.
  std::vector<Number> first_values;
  std::vector<Number> values;
  // The means, which are unavailable if there is no such round.
  Value first_mean;
  Value mean;
  // Whether one of the two commands never had it.
  bool is_one_sided = false;
  PairedRatio ratio;
  // Of this one interval.
  double confidence = 0;
};

struct Comparison {
  std::vector<std::string> commands;
  MachineInfo machine;
  std::size_t runs = 0;
  std::size_t warmup_runs = 0;
  // Command by command; each starts with elapsed, and ends with its regions.
  std::vector<Compared> items;
  Notes notes;
  bool interrupted = false;
};

struct Trial {
  WholeResult result;
  // With the cost of measuring.
  double cost_s = 0;
};
// Runs a command once, by its index. Gives nothing if the user wants no more runs.
using TrialRunner = std::function<std::optional<Trial>(std::size_t)>;

Comparison compare_trials(const ComparisonPlan& plan, const TrialRunner& run,
                          const RunProgress& progress);

}  // namespace pm
