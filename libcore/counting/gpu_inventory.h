// What pm-gpu-metrics lists, and the events that it measures.
#pragma once

#include "base/problem.h"
#include "sources/gpu/gpus.h"
#include "sources/gpu/nvidia/cupti_catalogue.h"

namespace pm {

struct GpuQuery {
  bool all = false;
  // Each can hold several names between commas.
  std::vector<std::string> groups;
  std::vector<std::string> metrics;
  std::optional<std::string> chip;
};

struct GpuInventory {
  enum class View { backends, groups, metrics, details };

  View view{};
  std::vector<GpuBackendState> backends;
  GpuDevices devices;
  std::string chip;
  // With the metrics that were asked for. A metric's problem says why it cannot be measured here.
  GpuGroups groups;
  // By a metric's full name.
  std::vector<std::pair<std::string, CuptiDetails>> details;
  Notes notes;
};

// Both throw UsageError for an unknown name.
GpuInventory list_gpus(const GpuQuery& query, const Sysroot& root);
// The query as a list for pm-stat -e. An empty query gives the common metrics that a device has.
std::string gpu_event_list(const GpuQuery& query, bool has_command, const Sysroot& root);

}  // namespace pm
