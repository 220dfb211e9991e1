// Compares a result with an earlier one, as --baseline asks.
#pragma once

#include "model/whole_result.h"

namespace pm {

// Gives each total its value in the baseline, and notes what makes the two hard to compare. This
// replaces any baseline that the result had.
void apply_baseline(const WholeResult& baseline, const std::string& file, WholeResult& result);

}  // namespace pm
