#include "analysis/gates/gate.h"

#include <algorithm>

#include "analysis/gates/baseline.h"
#include "analysis/gates/result_checks.h"

namespace pm {
namespace {

bool compares_times(const Formula& formula, const WholeResult& baseline) {
  return std::ranges::any_of(formula.references(), [&](const Reference& reference) {
    const auto index = find_definition(baseline.header.definitions, reference.name);
    return reference.of_baseline && index && baseline.header.definitions[*index].unit == "s";
  });
}

}  // namespace

void Gate::begin(const Header& header) {
  header_ = &header;
  next_.begin(header);
}

void Gate::end(const RecordSet& totals, const Outcome& outcome) {
  if (baseline_ == nullptr && conditions_.empty()) return next_.end(totals, outcome);
  WholeResult result{*header_, totals, outcome};
  if (baseline_ != nullptr) apply_baseline(*baseline_, baseline_file_, result);
  // A saved result's own conditions may have been about another baseline.
  result.outcome.checks = checks_ = check_result(conditions_, result, baseline_);
  const auto has_spread = [](const Record& record) {
    return record.spread && record.spread->stddev;
  };
  const bool are_single_runs = baseline_ != nullptr &&
                               std::ranges::none_of(baseline_->totals.records, has_spread) &&
                               std::ranges::none_of(totals.records, has_spread);
  for (std::size_t i = 0; are_single_runs && i < checks_.size(); ++i) {
    if (!checks_[i].failed() || !compares_times(conditions_.formulas()[i], *baseline_)) continue;
    result.outcome.notes.emplace_back(
        "Two single runs do not show how much times vary. -r does, and pm-bench compare --fail-if "
        "allows for it.",
        Note::Topic::baseline);
    break;
  }
  next_.end(result.totals, result.outcome);
}

}  // namespace pm
