#include "common/run_tool.h"

#include <algorithm>
#include <cstdio>

#include "base/escape.h"
#include "base/text.h"
#include "os/output/output.h"
#include "pm/error.h"

namespace pm {

void print_error(const char* name, const std::string& message, const std::string& remedy) {
  std::string text = fmt::format("{}: {}\n", name, printable(message));
  if (!remedy.empty()) text += fmt::format("  {}\n", printable(remedy));
  std::fputs(text.c_str(), stderr);
}

int run_tool(const char* name, ToolMain tool_main, int argc, char** argv, FailureCodes codes) {
  hold_standard_descriptors();
  try {
    return tool_main({argv + std::min(argc, 1), argv + argc});
  } catch (const UsageError& error) {
    print_error(name, error.what(), error.remedy());
    return codes.misuse;
  } catch (const Error& error) {
    print_error(name, error.what(), error.remedy());
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: there is not enough memory\n  check free memory, and ulimit -v\n",
                 name);
  } catch (const std::exception& error) {
    print_error(name, error.what(), "");
  }
  return codes.failure;
}

}  // namespace pm
