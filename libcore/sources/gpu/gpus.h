// This machine's GPUs and their back ends, each of which is loaded when first needed.
#pragma once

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
  const GpuBackendState& state(std::string_view backend);
  // Empty if the back end does not work.
  const GpuGroups& groups(std::string_view backend);
  // What each vendor's back end misses, for when there is no device.
  Problem why_no_device();

  // Afterwards each track is served or refused.
  void open(std::size_t device, const GpuTracks& tracks, const Target& target, GpuProbes& probes);

 private:
  struct Entry {
    std::unique_ptr<GpuBackend> backend;
    std::optional<GpuBackendState> state;
    std::optional<GpuGroups> groups;
  };
  Entry& entry(std::string_view backend);
  const GpuBackendState& load(Entry& entry);

  std::vector<Entry> entries_;
  GpuDevices devices_;
};

}  // namespace pm
