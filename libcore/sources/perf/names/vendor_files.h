// Finds a CPU's event and metric files in Linux's pmu-events folder, or in a checkout of
// intel/perfmon.
#pragma once

#include <string>
#include <vector>

#include "sources/machine.h"

namespace pm {

struct VendorFile {
  std::string path;
  // The PMU of its events that name no unit.
  std::string core_pmu;
};

struct VendorFiles {
  std::vector<VendorFile> events;
  // Those with nothing but metrics. Event files can hold metrics too.
  std::vector<VendorFile> metrics;
  // Arm's architectural events and metrics, which the others refer to.
  std::vector<std::string> standards;
};

// Reads the mapfile, and no event file. Throws Error if the path has no tables for this CPU.
VendorFiles find_vendor_files(const std::string& path, Machine& machine);

}  // namespace pm
