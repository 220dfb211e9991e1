// Runs the variants of a comparison in rounds, each round in random order.
#pragma once

#include "analysis/compare/plan.h"
#include "analysis/compare/samples.h"
#include "pm/error.h"
#include "stat/runner.h"

namespace pm {

struct Trial {
  WholeResult result;
  // With the cost of measuring, and of the hook before it.
  double cost_s = 0;
};

// A command or a hook that failed.
struct RunFailure {
  std::string command;
  // The hook's flag, or empty.
  std::string hook;
  // Nothing if it could not be run or measured.
  std::optional<int> exit_code;
  Problem problem;
  // The end of its standard error.
  std::string error_output;
};
class RunError : public Error {
 public:
  explicit RunError(RunFailure its_failure)
      : Error{its_failure.problem.cause, its_failure.problem.remedy},
        failure{std::make_shared<RunFailure>(std::move(its_failure))} {}

  std::shared_ptr<const RunFailure> failure;
};
// The user wants no more runs.
class Interruption : public std::exception {};

// Each takes a variant's index, and may throw RunError or Interruption.
struct TrialRunner {
  std::function<Trial(std::size_t)> run;
  std::function<void(std::size_t)> set_up = [](std::size_t) {};
  std::function<void(std::size_t)> clean_up = [](std::size_t) {};
};

struct RoundsOutcome {
  std::size_t warmup_runs = 0;
  // Variants share their rounds only if they have the same setup and cleanup. Each such set is a
  // batch.
  std::size_t batches = 0;
  bool interrupted = false;
  std::vector<RunFailure> failures;
};

// A failure ends a comparison, but a sweep goes on without that variant.
RoundsOutcome run_rounds(const ComparisonPlan& plan, const std::vector<Variant>& variants,
                         const TrialRunner& runner, const RunProgress& progress, Samples& samples);

}  // namespace pm
