// The body of every tool's main(), and the only place that prints an error.
#pragma once

#include <string>
#include <vector>

namespace pm {

struct FailureCodes {
  int failure = 1;
  int misuse = 2;
};

// Takes the arguments after the program's name, and gives the exit status.
using ToolMain = int (*)(std::vector<std::string> arguments);

int run_tool(const char* name, ToolMain tool_main, int argc, char** argv, FailureCodes codes = {});

void print_error(const char* name, const std::string& message, const std::string& remedy);

}  // namespace pm
