// Runs the commands and hooks of a comparison, which are written as for a shell.
#pragma once

#include "analysis/compare/comparison.h"
#include "analysis/gates/conditions.h"

namespace pm {

// `request` says what to count. Commands and hooks read /dev/null. Their output goes to `shown`,
// or without that, only the end of their standard error is kept. Throws UsageError before anything
// runs.
Comparison compare_commands(ComparisonPlan plan, Request request, Conditions& conditions,
                            const std::optional<Streams>& shown, const RunProgress& progress);

}  // namespace pm
