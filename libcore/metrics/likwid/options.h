// Turns the options of a LIKWID counter into the kernel's terms.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "sources/perf/names/terms.h"

namespace pm {

struct LikwidOptions {
  std::vector<Term> terms;
  // Whether it counts in the kernel too.
  bool kernel = false;
};

// `box` is the counter's kind of box in groups/likwid, or null for a core. Throws UsageError.
LikwidOptions parse_likwid_options(const std::vector<std::string>& options, const Json* box);

}  // namespace pm
