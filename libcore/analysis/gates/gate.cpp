#include "analysis/gates/gate.h"

#include "analysis/gates/baseline.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {

void Gate::begin(const Header& header) {
  header_ = &header;
  next_.begin(header);
}

void Gate::end(const RecordSet& totals, const Outcome& outcome) {
  if (baseline_ == nullptr && conditions_.empty()) return next_.end(totals, outcome);
  WholeResult result{*header_, totals, outcome};
  if (baseline_ != nullptr) apply_baseline(*baseline_, baseline_file_, result);
  // A saved result's own conditions may have been about another baseline.
  result.outcome.checks = checks_ = conditions_.check(result, baseline_);
  next_.end(result.totals, result.outcome);
}

int Gate::exit_code(int of_command) const {
  if (of_command != 0) return of_command;
  bool held = false;
  for (const Check& check : checks_) {
    if (!check.held.available()) {
      throw Error{fmt::format("cannot decide --fail-if '{}': {}", check.condition,
                              check.held.problem->cause),
                  check.held.problem->remedy};
    }
    held = held || check.held.number != 0;
  }
  return held ? condition_held_exit_code : 0;
}

}  // namespace pm
