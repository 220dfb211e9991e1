// What a user asks pm-profile to sample, and the run that does it.
#pragma once

#include "process/workload.h"
#include "profile/profile.h"
#include "sources/machine.h"

namespace pm {

inline constexpr double frequency_limit_hz = 100'000;

struct ProfileRequest {
  std::vector<std::string> command;

  // At most one of these three; with none, CPU time is sampled.
  std::optional<std::string> event;
  std::vector<std::string> groups;
  bool wall = false;

  std::optional<double> frequency_hz;
  std::optional<std::uint64_t> period;
  // By default perf_event, and ptrace where that is denied.
  std::optional<SamplingMethod> method;

  // At most one of these three; with none, the command is sampled.
  std::vector<pid_t> pids;
  bool all_cpus = false;
  std::optional<std::string> cgroup;

  std::optional<std::string> pin;
  Duration delay{};
  std::optional<Duration> duration;

  bool operator==(const ProfileRequest&) const = default;
};

// The name that the profile's sampled event will have. Throws UsageError for a request that
// contradicts itself, or has an unknown name.
std::string check_profile_request(const ProfileRequest& request, Machine& machine);

// Throws as that does, LaunchError if the command cannot run, and Error if nothing can be sampled.
Profile record_profile(const ProfileRequest& request, Machine& machine, ToolState& tool);

}  // namespace pm
