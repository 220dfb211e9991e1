// Decides the conditions of --fail-if on a comparison, where baseline() is the first command.
#pragma once

#include "analysis/compare/comparison.h"
#include "analysis/gates/conditions.h"

namespace pm {

// Fills VariantResult::checks. A condition holds only if it does over its operands' whole
// intervals.
void check_comparison(const Conditions& conditions, Comparison& comparison);

}  // namespace pm
