// Counts workloads whose answers are known, and judges the counts.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "bench/validate/plan.h"
#include "model/value.h"

namespace pm {

// One run of a workload.
struct WorkloadCount {
  Value value;
  // How far the check's excuses can have moved the value in this run.
  double excuse = 0;
  double elapsed_s = 0;
  // Whether the counter sees other programs too.
  bool shared = false;
  // What the CPU's file says of the quantity.
  std::string caveat;
  // For a top-down check, whose `value` is all the slots: the metrics of its group.
  std::map<std::string, Value> shares;
};
using WorkloadCounter = std::function<WorkloadCount(const KnownAnswer&, const std::string& event,
                                                    const KnownWorkload&)>;

// Measures as pm-stat does. `command` runs the workload whose text is added as a last argument.
// While the counter lives, a signal makes it throw.
WorkloadCounter command_counter(Machine& machine, std::vector<std::string> command);

struct CheckResult {
  enum class Verdict { pass, fail, unavailable };

  KnownAnswer check;
  std::string event;
  Verdict verdict = Verdict::unavailable;
  // Empty if unavailable.
  std::optional<double> measured;
  // Why it is unavailable, or what may explain a failure.
  std::optional<Problem> problem;
  // Of a top-down check: the largest share of another class, which `measured` must exceed.
  std::optional<double> rival_share;
};

Problem estimate_too_rough();

CheckResult run_check(const KnownAnswer& check, const WorkloadCounter& count);

struct Validation {
  std::string cpu_name;
  std::vector<CheckResult> results;
  Notes notes;

  [[nodiscard]] std::size_t count(CheckResult::Verdict verdict) const;
};

// Runs the checks that match one of the patterns, or all without any. Throws UsageError.
Validation validate(const KernelSite& site, const std::vector<std::string>& patterns,
                    const WorkloadCounter& count, const KernelProgress& progress);

}  // namespace pm
