// -o for a tool that each rank of a job may run.
#pragma once

#include "common/command_line.h"
#include "common/run_tool.h"
#include "os/output_name.h"

namespace pm {

// Says once for the job if the name had to change.
inline OutputName rank_output(const char* tool, const CommandLine& line) {
  OutputName output = name_output(line.output_path(), "-o");
  if (!output.amended.empty() && output.launch->rank.number == 0)
    print_error(tool, "-o has no %r, so the ranks write '" + output.amended + "'", "");
  return output;
}

}  // namespace pm
