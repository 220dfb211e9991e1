// -o for a tool that each rank of a job may run.
#pragma once

#include "common/command_line.h"
#include "common/run_tool.h"
#include "report/output_name.h"
#include "stat/measurement.h"

namespace pm {

// The first rank tells the user if %r had to be added to the name.
inline OutputName rank_output(const char* tool, const CommandLine& line,
                              bool each_rank_writes = true) {
  OutputName output = name_output(line.output_path(), "-o", each_rank_writes);
  if (!output.amended.empty() && output.launch->rank.number == 0)
    print_error(tool, "-o has no %r, so the ranks write '" + output.amended + "'", "");
  if (const auto risk = each_rank_writes ? risk_of_unknown_launcher(output) : std::nullopt)
    print_error(tool, risk->cause, risk->remedy);
  return output;
}

// Clears an earlier run's report from the file, unless this request will be refused.
inline void start_rank_output(const OutputName& output, const Request& request, Machine& machine) {
  if (!has_earlier_report(output)) return;
  check_measurable(request, machine);
  clear_earlier_report(output);
}

}  // namespace pm
