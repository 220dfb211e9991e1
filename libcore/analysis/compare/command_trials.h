// Runs the commands of a comparison, which are written as for a shell.
#pragma once

#include "analysis/compare/comparison.h"

namespace pm {

// The words of a command, if a shell would do no more than split it, remove its quotes and run it.
std::optional<std::vector<std::string>> plain_command_words(std::string_view command);

// `request` says what to count. The commands read and write /dev/null. Throws Error if one fails.
Comparison compare_commands(const ComparisonPlan& plan, Request request, Machine& machine,
                            const RunProgress& progress);

}  // namespace pm
