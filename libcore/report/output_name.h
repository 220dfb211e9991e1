// The name of a report's file: its placeholders, and a file of its own for each rank.
#pragma once

#include "base/problem.h"
#include "process/launcher.h"

namespace pm {

struct OutputName {
  std::optional<RankLaunch> launch;
  std::optional<std::string> path;
  // The pattern that was used, if the given one would have had several ranks share a file.
  std::string amended;
};

// Expands %r, %h, %p, %j and %%. Throws UsageError, naming `setting`, for any other letter.
// Unless `each_rank_writes`, the rank is never added.
OutputName name_output(const std::optional<std::string>& pattern, const char* setting,
                       bool each_rank_writes = true);

// Whether this is one of several ranks, and its file has text from before.
bool has_earlier_report(const OutputName& name);
// Empties it, or else a rank that is killed would leave it to be merged with the others' new ones.
void clear_earlier_report(const OutputName& name);

// A warning, if the file has a report and a variable such as RANK hints at a launcher. A rank that
// starts after another has ended cannot tell that rank's report from an earlier run's.
std::optional<Problem> risk_of_unknown_launcher(const OutputName& name);

}  // namespace pm
