// Names events and metrics by Prometheus's conventions.
#pragma once

#include <string>
#include <vector>

#include "model/result.h"

namespace pm {

struct PrometheusName {
  // What follows "pm_" and any "per_cpu_", such as task_clock_seconds_total.
  std::string text;
  std::string help;
  // To the base unit that the name has.
  Number factor = 1;
};

// Whether each definition's intervals add up: totals, and the quantities made of them.
std::vector<bool> find_sums(const std::vector<Definition>& definitions);

// All differ from each other and from the names of the measurement's own families. The first of
// two that would be the same keeps its name.
std::vector<PrometheusName> prometheus_names(const std::vector<Definition>& definitions,
                                             const std::vector<bool>& counters);

}  // namespace pm
