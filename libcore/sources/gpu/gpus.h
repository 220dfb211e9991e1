// This machine's GPUs and their back ends, each of which is loaded when first needed.
#pragma once

#include <array>

#include "sources/gpu/backend.h"

namespace pm {

struct GpuBackendState {
  std::string name;
  std::string description;
  std::string version;
  std::optional<Problem> problem;
};

class Gpus {
 public:
  explicit Gpus(const Sysroot& root);

  const GpuDevices& devices();
  std::vector<GpuBackendState> states();
  const GpuBackendState& state(GpuBackendId backend);
  // Empty if the back end does not work.
  const GpuGroups& groups(GpuBackendId backend);
  // What each vendor's back end misses, for when there is no device.
  Problem why_no_device();

  // Afterwards each tally is served or refused.
  void open(std::size_t device, const GpuTallies& tallies, const Target& target, GpuProbes& probes);

 private:
  struct Entry {
    std::unique_ptr<GpuBackend> backend;
    GpuBackendState state;
    // If not, it is loaded only for its own metrics.
    bool finds_devices = true;
    bool tried = false;
    std::optional<GpuGroups> groups;
  };
  void load(Entry& entry);

  // By GpuBackendId.
  std::array<Entry, 4> entries_;
  GpuDevices devices_;
};

}  // namespace pm
