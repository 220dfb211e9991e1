#include "perf_event/group_trial.h"

#include <cerrno>
#include <set>

#include "perf_event/counter.h"
#include "perf_event/opener.h"

namespace pm {
namespace {

// A core's group is tried on the calling thread, and an uncore unit's on one of its CPUs.
EventSpec trial_spec(perf_event_attr attr, const Pmu& pmu, const std::vector<UniqueFd>& members) {
  const bool core = pmu.role == PmuRole::core;
  attr.disabled = 1;
  attr.exclusive = 0;
  // Arm leaves a leader out of its check unless it is going to be enabled.
  attr.enable_on_exec = core ? 1 : 0;
  // A pinned group does not wait for its turn behind others, and reads as empty if it has no room.
  attr.pinned = core ? 1 : 0;
  return {.attr = attr,
          .task = core ? calling_thread : any_task,
          .cpu = core ? any_cpu : pmu.cpus.front(),
          .leader = members.empty() ? -1 : members.front().get(),
          .may_narrow = core};
}

}  // namespace

perf_event_attr GroupTrials::generic_event(std::uint64_t config, const Pmu& pmu) {
  if (pmus_.cores().size() > 1) config |= std::uint64_t{pmu.type} << 32U;
  return in_user_space({.type = PERF_TYPE_HARDWARE, .config = config});
}

std::optional<bool> GroupTrials::fits(std::span<const Encoding> group) {
  const Pmu& pmu = *group.front().pmu;
  if (pmu.role == PmuRole::core && !keeps_buffers_)
    keeps_buffers_ =
        open_event(trial_spec(generic_event(PERF_COUNT_HW_CPU_CYCLES, pmu), pmu, {})).fd;

  std::vector<UniqueFd> members;
  std::set<std::uint64_t> top_down_metrics;
  for (const Encoding& encoding : group) {
    EventSpec spec = trial_spec(encoding.attr, pmu, members);
    spec.may_leave_group = true;
    OpenResult result = open_event(spec);
    if (is_shortage(result.failure.error)) return std::nullopt;
    // A top-down metric has one counter, and cannot leave its group to show that this is taken.
    if (!result.fd && top_down_metrics.contains(encoding.attr.config)) return false;
    if (!result.fd) continue;
    if (has_topdown_metric_config(encoding)) top_down_metrics.insert(encoding.attr.config);
    if (result.left_group) return false;
    members.push_back(std::move(result.fd));
  }
  if (members.empty()) return std::nullopt;
  // An uncore group is not run, since that would displace the counters of other programs.
  return pmu.role != PmuRole::core || runs(members.front().get(), pmu);
}

// The kernel checks a group against an empty PMU. So one can open and never run, because the NMI
// watchdog or another pinned event holds a counter, or because an erratum halves the counters.
bool GroupTrials::runs(int leader, const Pmu& pmu) {
  enable_counter(leader);
  const auto reading = read_counter(leader);
  if (!reading) return errno != 0;
  if (reading->running_ns > 0 || pmus_.cores().size() == 1) return true;

  // This thread is on another kind of core, and moving it would disturb a program that uses the
  // library. One more member stands for the watchdog's event instead.
  if (pmus_.root().read_integer("/proc/sys/kernel/nmi_watchdog") != 1) return true;
  return !open_event({.attr = generic_event(PERF_COUNT_HW_CPU_CYCLES, pmu),
                      .leader = leader,
                      .may_leave_group = true})
              .left_group;
}

int GroupTrials::general_counters(const Pmu& pmu) {
  constexpr std::size_t most_counters = 32;
  // The event must have no fixed counter, as branch misses never do. QEMU lacks that event, and has
  // no fixed counter for instructions.
  for (const std::uint64_t config : {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS}) {
    std::vector<UniqueFd> members;
    while (members.size() < most_counters) {
      UniqueFd member = open_event(trial_spec(generic_event(config, pmu), pmu, members)).fd;
      if (!member) break;
      members.push_back(std::move(member));
    }
    if (!members.empty()) return static_cast<int>(members.size());
  }
  return 0;
}

}  // namespace pm
