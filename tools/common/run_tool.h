// The body of every tool's main(), and the only place that prints an error.
#pragma once

#include <string>
#include <vector>

#include "pm/error.h"

namespace pm {

struct FailureCodes {
  int failure = 1;
  int misuse = 2;
};

// Takes the arguments after the program's name, and gives the exit status.
using ToolMain = int (*)(std::vector<std::string> arguments);

int run_tool(const char* name, ToolMain tool_main, int argc, char** argv, FailureCodes codes = {});

void print_error(const char* name, const std::string& message, const std::string& remedy);
// For the error that ends a tool. It goes to PM_ERROR_FILE, if that is set.
void report_failure(const char* name, const Error& error);

}  // namespace pm
