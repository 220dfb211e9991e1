// Decides the conditions of pm-stat, on a result and its baseline.
#pragma once

#include "analysis/gates/conditions.h"

namespace pm {

// For a result that exists already. Throws UsageError.
void require_names_in(const Conditions& conditions, const Header& header);
// Whether one names a median or an extreme of the baseline.
bool needs_runs_of_baseline(const Conditions& conditions);
// Each baseline(NAME) must have a value there. Null is no baseline. Throws UsageError.
void require_baseline(const Conditions& conditions, const WholeResult* baseline);

// The outcome goes by the values alone, and Check::noise says if their noise could change it.
// Without a baseline, that of the result's records is used.
std::vector<Check> check_result(const Conditions& conditions, const WholeResult& result,
                                const WholeResult* baseline);

}  // namespace pm
