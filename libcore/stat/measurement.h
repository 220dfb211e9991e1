// Carries a request out, from its names to its records.
#pragma once

#include <functional>

#include "model/result.h"
#include "sources/app/arena.h"
#include "stat/request_selection.h"

namespace pm {

struct ToolState;
// Called before each start of the command, outside all that is counted.
using BeforeRun = std::function<void(ToolState&)>;

// What the runs of a series share.
struct SeriesState {
  Catalog catalog;
  ResolvedRequest resolved;
  std::optional<Arena> arena;
};

// Gives the command's exit code, or 0 without one. Throws UsageError before anything runs,
// LaunchError if the command cannot, and Error otherwise, as when --strict is not met.
int measure(const Request& request, Machine& machine, Sink& sink);
// The same, for one of a series of runs.
int measure(const Request& request, SeriesState& series, Sink& sink, const BeforeRun& before_run);

// Throws as measure() would for the flags, names and CPUs of a request, but starts nothing.
void check_measurable(const Request& request, Machine& machine);

}  // namespace pm
