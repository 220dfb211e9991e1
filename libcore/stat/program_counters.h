// The application counters that a program registers, found by running it.
#pragma once

#include "sources/app/counter_reader.h"
#include "sources/source.h"

namespace pm {

struct ProgramCounters {
  std::vector<CounterDescription> counters;
  Notes notes;
};

// Runs the command to its end, with its output on standard error. Without one, gives the library's
// own counters. Throws LaunchError, or Error if they cannot be read.
ProgramCounters list_counters(const std::vector<std::string>& command);

}  // namespace pm
