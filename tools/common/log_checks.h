// Says in a CI log why a job failed, or could not tell, when the report went elsewhere.
#pragma once

#include <span>

#include "base/text.h"
#include "common/run_tool.h"
#include "model/result.h"

namespace pm {

inline void log_checks(const char* tool, std::span<const Check> checks) {
  for (const Check& check : checks) {
    if (!check.failed() && !check.undecided) continue;
    print_error(tool,
                fmt::format("--fail-if '{}' {}", check.condition,
                            check.undecided ? "is undecided" : "holds"),
                check.noise.empty() ? check.detail : check.detail + ". " + check.noise);
  }
}

}  // namespace pm
