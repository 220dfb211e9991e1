#include "common/run_tool.h"

#include <algorithm>
#include <cstdio>

#include "base/escape.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/output/output.h"
#include "report/data/json.h"

namespace pm {
namespace {

// Standard error is the measured command's too, so a program that runs a tool needs another way
// to get the tool's own error.
constexpr const char* error_file_variable = "PM_ERROR_FILE";
std::string error_file;

}  // namespace

void print_error(const char* name, const std::string& message, const std::string& remedy) {
  std::string text = fmt::format("{}: {}\n", name, printable(message));
  if (!remedy.empty()) text += fmt::format("  {}\n", printable(remedy));
  std::fputs(text.c_str(), stderr);
}

void report_failure(const char* name, const Error& error) {
  std::FILE* file = error_file.empty() ? nullptr : std::fopen(error_file.c_str(), "we");
  if (file == nullptr) return print_error(name, error.what(), error.remedy());
  const std::string line =
      json_line({{"message", std::string{error.what()}},
                 {"remedy", error.remedy()},
                 {"usage", dynamic_cast<const UsageError*>(&error) != nullptr}});
  std::fputs(line.c_str(), file);
  std::fclose(file);
}

int run_tool(const char* name, ToolMain tool_main, int argc, char** argv, FailureCodes codes) {
  hold_standard_descriptors();
  try {
    error_file = environment_text(error_file_variable);
    ::unsetenv(error_file_variable);
    return tool_main({argv + std::min(argc, 1), argv + argc});
  } catch (const UsageError& error) {
    report_failure(name, error);
    return codes.misuse;
  } catch (const Error& error) {
    report_failure(name, error);
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: there is not enough memory\n  check free memory, and ulimit -v\n",
                 name);
  } catch (const std::exception& error) {
    report_failure(name, Error{error.what()});
  }
  return codes.failure;
}

}  // namespace pm
