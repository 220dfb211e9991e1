#include "bench/validate/validate.h"

#include <unistd.h>

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "bench/validate/top_down.h"
#include "os/clock.h"
#include "pm/error.h"

namespace pm {
namespace {

// A disturbance passes, and a wrong definition stays. A long attempt outlasts disturbances.
constexpr int check_attempts = 3;
constexpr std::chrono::seconds time_for_attempts{2};

// What a check's turns add. The start-up and the preparation are in both runs, and cancel.
struct CountDifference {
  Value value;
  WorkloadCount longer;
  double excuse = 0;
};

std::pair<WorkloadCount, WorkloadCount> count_shorter_and_longer(const KnownAnswer& check,
                                                                 const std::string& event,
                                                                 const WorkloadCounter& count) {
  KnownWorkload workload = check.workload;
  workload.turns = std::max<std::uint64_t>(1, workload.turns / 8);
  WorkloadCount shorter = count(check, event, workload);
  workload.turns += check.workload.turns;
  return {std::move(shorter), count(check, event, workload)};
}

CountDifference count_difference(const KnownAnswer& check, const std::string& event,
                                 const WorkloadCounter& count) {
  const auto [shorter, longer] = count_shorter_and_longer(check, event, count);
  return {derived(longer.value.number - shorter.value.number, longer.value, shorter.value), longer,
          shorter.excuse + longer.excuse};
}

double distance_outside(const KnownAnswer& check, const Value& value) {
  const auto number = static_cast<double>(value.number);
  return std::max({check.low() - number, number - check.high(), 0.0});
}

// Why a count outside its tolerance proves nothing against the counter.
std::optional<Problem> why_inconclusive(const KnownAnswer& check, const std::string& event,
                                        const CountDifference& difference,
                                        const WorkloadCounter& count) {
  const double distance = distance_outside(check, difference.value);
  if (difference.value.status == Status::estimated) return estimate_too_rough();
  if (difference.excuse >= distance)
    return Problem{check.excuse_cause, "try again when the machine is less busy"};
  if (!difference.longer.shared) return std::nullopt;
  constexpr double idle_s = 0.2;
  const Value idle = count(check, event, {"sleep", static_cast<std::uint64_t>(idle_s * 1e6)}).value;
  // Twice, because the others' traffic varies.
  if (2 * idle.number / idle_s * difference.longer.elapsed_s < distance) return std::nullopt;
  return Problem{
      "this counter covers the whole socket, where other programs cause too much traffic",
      "try again on a quiet machine"};
}

CheckResult run_top_down_check(const KnownAnswer& check, const WorkloadCounter& count) {
  CheckResult result{.check = check, .event = check.events.front()};
  if (const Value trial = count(check, top_down_slots, {"sleep", 1}).value; !trial.available()) {
    result.problem = *trial.problem;
    return result;
  }
  const Instant last_start = Clock::now() + time_for_attempts;
  for (int attempt = 0; attempt < check_attempts; ++attempt) {
    const auto [shorter, longer] = count_shorter_and_longer(check, top_down_slots, count);
    result = judge_top_down(check, shorter, longer);
    if (result.verdict == CheckResult::Verdict::pass || Clock::now() > last_start) break;
  }
  return result;
}

std::vector<KnownAnswer> matching_checks(std::vector<KnownAnswer> plan,
                                         const std::vector<std::string>& patterns) {
  std::vector<std::string> names;
  std::ranges::transform(plan, std::back_inserter(names), &KnownAnswer::name);
  for (const auto& pattern : patterns) {
    if (std::ranges::none_of(names, [&](auto& name) { return matches_glob(pattern, name); })) {
      throw UsageError{fmt::format("no check is named '{}'", pattern),
                       did_you_mean(pattern, names, "pm-bench validate alone shows all of them")};
    }
  }
  std::erase_if(plan, [&](const KnownAnswer& check) {
    return !patterns.empty() && std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return matches_glob(pattern, check.name);
    });
  });
  return plan;
}

}  // namespace

Problem estimate_too_rough() {
  return {"the counter ran only part of the time, and the estimate is too rough to judge",
          "stop other profilers, or free a counter: sudo sysctl kernel.nmi_watchdog=0"};
}

CheckResult run_check(const KnownAnswer& check, const WorkloadCounter& count) {
  CheckResult result{.check = check, .event = check.events.front(), .problem = check.problem};
  if (check.problem) return result;
  if (check.is_top_down()) return run_top_down_check(check, count);
  // An empty run tells whether the event counts, before any work is spent on it.
  for (const std::string& event : check.events) {
    const Value trial = count(check, event, {"sleep", 1}).value;
    result.event = event;
    result.problem = trial.available() ? std::nullopt : std::optional{*trial.problem};
    if (!result.problem) break;
  }
  if (result.problem) return result;

  const Instant last_start = Clock::now() + time_for_attempts;
  std::optional<CountDifference> nearest;
  for (int attempt = 0; attempt < check_attempts; ++attempt) {
    const CountDifference difference = count_difference(check, result.event, count);
    if (!difference.value.available()) {
      result.problem = *difference.value.problem;
      return result;
    }
    const double distance = distance_outside(check, difference.value);
    if (!nearest || distance < distance_outside(check, nearest->value)) nearest = difference;
    if (distance == 0 || Clock::now() > last_start) break;
  }
  if (distance_outside(check, nearest->value) == 0) {
    result.verdict = CheckResult::Verdict::pass;
  } else {
    result.problem = why_inconclusive(check, result.event, *nearest, count);
    if (result.problem) return result;
    result.verdict = CheckResult::Verdict::fail;
    if (!nearest->longer.caveat.empty()) result.problem = {nearest->longer.caveat};
  }
  result.measured = static_cast<double>(nearest->value.number);
  return result;
}

std::size_t Validation::count(CheckResult::Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(results, verdict, &CheckResult::verdict));
}

Validation validate(const KernelSite& site, const std::vector<std::string>& patterns,
                    const WorkloadCounter& count, const KernelProgress& progress) {
  const auto page_bytes = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  const auto plan = matching_checks(plan_validation(site, native_kernels(), page_bytes), patterns);
  Validation validation{.cpu_name = site.cpu_name, .notes = site.notes};
  for (const KnownAnswer& check : plan) {
    progress(static_cast<double>(validation.results.size()) / static_cast<double>(plan.size()),
             check.name);
    validation.results.push_back(run_check(check, count));
  }
  return validation;
}

}  // namespace pm
