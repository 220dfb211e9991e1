// The name of a report's file: its placeholders, and a file of its own for each rank.
#pragma once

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

// It changes whenever the file is written. Empty for a stream, and where there is no report.
std::string stamp_of_report(const std::optional<std::string>& path);
// run.json.2 or the next that is free, which a later merge of *.json will not take for a rank's.
std::string unused_name_beside(const std::string& path);

}  // namespace pm
