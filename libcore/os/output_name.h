// The name of a report's file: its placeholders, and a file of its own for each rank.
#pragma once

#include "os/launcher.h"

namespace pm {

struct OutputName {
  std::optional<RankLaunch> launch;
  std::optional<std::string> path;
  // The pattern that was used, if the given one would have had several ranks share a file.
  std::string amended;
};

// Expands %r, %h, %p, %j and %%. Throws UsageError, naming `setting`, for any other letter.
OutputName name_output(const std::optional<std::string>& pattern, const char* setting);

}  // namespace pm
