#include "sources/gpu/gpus.h"

#include <algorithm>

#include "base/text.h"

namespace pm {

Gpus::Gpus(const Sysroot& root) {
  // This order numbers the devices, so NVIDIA's have the numbers that CUDA gives them.
  entries_.emplace_back().backend = make_nvml_backend();
  entries_.emplace_back().backend = make_cupti_backend();
  entries_.emplace_back().backend = make_drm_backend(root);
  entries_.emplace_back().backend = make_level_zero_backend();
}

const GpuBackendState& Gpus::load(Entry& entry) {
  if (entry.state) return *entry.state;
  GpuBackendState state{entry.backend->name(), entry.backend->description()};
  try {
    const SignalsHeldBack held;
    state.version = entry.backend->load(devices_);
  } catch (const Error& error) {
    state.problem = problem_from(error);
  }
  return entry.state.emplace(std::move(state));
}

const GpuDevices& Gpus::devices() {
  for (Entry& each : entries_) {
    if (each.backend->finds_devices()) load(each);
  }
  return devices_;
}

Gpus::Entry& Gpus::entry(std::string_view backend) {
  devices();
  return *std::ranges::find_if(entries_,
                               [&](const Entry& each) { return each.backend->name() == backend; });
}

const GpuBackendState& Gpus::state(std::string_view backend) { return load(entry(backend)); }

std::vector<GpuBackendState> Gpus::states() {
  std::vector<GpuBackendState> all;
  all.reserve(entries_.size());
  for (const Entry& each : entries_) all.push_back(state(each.backend->name()));
  return all;
}

const GpuGroups& Gpus::groups(std::string_view backend) {
  Entry& found = entry(backend);
  if (found.groups) return *found.groups;
  return found.groups.emplace(load(found).problem ? GpuGroups{} : found.backend->groups());
}

Problem Gpus::why_no_device() {
  std::vector<std::string> causes;
  for (Entry& each : entries_) {
    if (!each.backend->finds_devices()) continue;
    if (const GpuBackendState& known = load(each); known.problem)
      causes.push_back(known.name + ": " + known.problem->cause);
  }
  return {fmt::format("no GPU was found ({})", join(causes, "; ")),
          "pm-gpu-metrics says what each vendor needs"};
}

void Gpus::open(std::size_t device, const GpuTracks& tracks, const Target& target,
                GpuProbes& probes) {
  const GpuDevice& gpu = devices().at(device);
  const SignalsHeldBack held;
  for (Entry& each : entries_) {
    if (each.state && !each.state->problem) each.backend->open(gpu, tracks, target, probes);
  }
  for (GpuTrack* track : tracks) {
    if (track->served() || track->refusal()) continue;
    track->refuse(GpuLacks{fmt::format("the {} driver does not report it", gpu.driver)});
  }
}

}  // namespace pm
