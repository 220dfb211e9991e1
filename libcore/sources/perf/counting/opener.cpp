#include "sources/perf/counting/opener.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <map>

#include "base/text.h"
#include "os/descriptors.h"
#include "perf_event/counter.h"
#include "perf_event/diagnosis.h"

namespace pm {
namespace {

// Shares of time that reading or starting a task's counters in turn can seem to lose.
constexpr double staggered_start_tolerance = 0.002;
// Before Linux 6.2, hardware and software events keep their times apart.
constexpr double presence_clock_tolerance = 0.01;

constexpr std::size_t rings_per_event = 256;

class PlanOpener {
 public:
  PlanOpener(Events& events, const Target& target, Following following, PmuCatalog& pmus)
      : events_{events}, target_{target}, pmus_{pmus}, following_{following} {
    if (target.kind == TargetKind::cgroup) {
      cgroup_ =
          UniqueFd{::open(target.cgroup.perf_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
      const Site site{cgroup_.get(), target.cpus.front(), true};
      if (!cgroup_ || (!open_counter(unprivileged_software_event(PERF_COUNT_SW_DUMMY), site) &&
                       errno == ENOENT)) {
        cgroup_problem_ = cgroup_without_perf();
      }
    }
  }

  void open_group(PlannedGroup& group, pid_t task, const CpuList& cpus) {
    const bool in_cgroup = target_.kind == TargetKind::cgroup && group.role != PmuRole::uncore;
    for (const int cpu : cpus) {
      const Site site{in_cgroup ? cgroup_.get() : task, cpu, in_cgroup};
      KernelGroup open;
      for (PlannedCounter& counter : group.counters) {
        if (!counter.event || !events_[*counter.event].problem)
          open_member(counter, group, site, open);
      }
      if (open.members > 0 && reads_at_once(group)) opened_.groups.push_back(open);
    }
  }

  // Before Linux 6.2 a task has a context for its software events and another for hardware.
  void add_guards(const Plan& plan, pid_t task) {
    opened_.guards.push_back(
        open_counter(unprivileged_software_event(PERF_COUNT_SW_DUMMY), {task}));
    if (!opened_.guards.back() && errno != ESRCH) return fail_unguarded(plan, errno);
    for (const PlannedGroup& group : plan.groups) {
      if (group.role != PmuRole::core) continue;
      perf_event_attr attr = group.counters[0].encoding.attr;
      attr.disabled = 1;
      opened_.guards.push_back(open_counter(attr, {task}));
      if (opened_.guards.back()) return;
      if (errno == ENOMEM || errno == EMFILE || errno == ENFILE) return fail_unguarded(plan, errno);
    }
  }

  CounterSet finish(const Plan& plan) {
    std::vector<bool> counted(events_.size());
    std::vector<Family> kept;
    for (Family& family : opened_.families) {
      if (!events_[family.event].problem) add_presence_clocks(family);
    }
    for (Family& family : opened_.families) {
      counted[family.event] = true;
      if (!events_[family.event].problem) {
        kept.push_back(std::move(family));
        continue;
      }
      for (Counter& counter : family.counters) opened_.idle.push_back(std::move(counter.fd));
    }
    opened_.families = std::move(kept);
    for (const PlannedGroup& group : plan.groups) {
      for (const PlannedCounter& counter : group.counters) {
        if (!counter.event || counted[*counter.event] || events_[*counter.event].problem) continue;
        if (group.follows_tasks) {
          if (following_.descendants != Descendants::left_out) fail(counter, ESRCH, false);
        } else {
          events_[*counter.event].problem = {
              "none of the measured CPUs has this event's PMU, or is online"};
        }
      }
    }
    return std::move(opened_);
  }

 private:
  // Without a guard the kernel swaps the counts of related threads, which spoils even the totals.
  void fail_unguarded(const Plan& plan, int error) {
    for (const PlannedGroup& group : plan.groups) {
      for (const PlannedCounter& counter : group.counters) {
        if (group.follows_tasks && counter.event && !events_[*counter.event].problem)
          fail(counter, error, false);
      }
    }
  }

  // The group format makes a single counter's read dearer, and an ending thread's records
  // irregular.
  [[nodiscard]] bool reads_at_once(const PlannedGroup& group) const {
    return group.counters.size() > 1 && following_.descendants != Descendants::recorded;
  }

  // Without `open`, the counter stands alone.
  [[nodiscard]] UniqueFd attempt(const Encoding& encoding, const PlannedGroup& group,
                                 const Site& site, const KernelGroup* open) const {
    const int leader = open == nullptr ? -1 : open->leader;
    perf_event_attr attr = encoding.attr;
    if (group.follows_tasks) follow_tasks(attr, following_);
    if (open != nullptr && leader < 0 && reads_at_once(group)) attr.read_format = PERF_FORMAT_GROUP;
    // Members start and are placed with their leader.
    if (leader >= 0) attr.disabled = attr.enable_on_exec = attr.pinned = attr.exclusive = 0;
    return open_counter(attr, site, leader);
  }

  void open_member(PlannedCounter& counter, const PlannedGroup& group, const Site& site,
                   KernelGroup& open) {
    if (site.cgroup && cgroup_problem_ && counter.event) {
      events_[*counter.event].problem = cgroup_problem_;
      return;
    }
    Encoding encoding = counter.encoding;
    UniqueFd fd = attempt(encoding, group, site, &open);
    const int first_error = fd ? 0 : errno;
    const bool narrowing =
        (first_error == EACCES || first_error == EPERM) && can_narrow(counter, group);
    if (narrowing) {
      encoding.attr.exclude_kernel = encoding.attr.exclude_hv = 1;
      fd = attempt(encoding, group, site, &open);
    }
    int error = fd ? 0 : errno;
    const bool alone = open.leader >= 0 && (error == EINVAL || error == ENOSPC);
    if (alone) {
      fd = attempt(encoding, group, site, nullptr);
      if (fd && !group.weak && counter.event) {
        events_[*counter.event].problem = group_too_large();
        return;
      }
    }
    if (fd) {
      Counter opened{std::move(fd), site.cpu};
      if (!alone && reads_at_once(group)) opened.group = opened_.groups.size();
      if (!alone) opened.member = open.members++;
      if (open.leader < 0) open.leader = opened.fd.get();
      return keep(std::move(opened), counter, encoding, group, site);
    }

    // Threads end and CPUs go offline between listing and opening.
    if (error == ESRCH || (error == ENODEV && site.cpu != any_cpu && went_offline(site.cpu)))
      return;
    // Some PMUs, such as msr, count everything or nothing.
    const bool all_or_nothing = narrowing && error == EINVAL && encoding.pmu != nullptr &&
                                encoding.role() == PmuRole::software;
    if (all_or_nothing) error = first_error;
    fail(counter, error, all_or_nothing || (!narrowing && encoding.attr.exclude_kernel == 0));
  }

  [[nodiscard]] bool can_narrow(const PlannedCounter& counter, const PlannedGroup& group) const {
    if (!group.follows_tasks || counter.encoding.attr.exclude_kernel != 0) return false;
    if (!counter.event) return true;
    const PerfEvent& detail = perf_detail(events_[*counter.event]);
    return !detail.needs_kernel && detail.without_kernel != WithoutKernel::nothing;
  }

  [[nodiscard]] bool went_offline(int cpu) const {
    return pmus_.root().read(fmt::format("/sys/devices/system/cpu/cpu{}/online", cpu)) == "0";
  }

  void keep(Counter opened, PlannedCounter& counter, const Encoding& encoding,
            const PlannedGroup& group, const Site& site) {
    const bool narrowed = encoding.attr.exclude_kernel != counter.encoding.attr.exclude_kernel;
    counter.encoding = encoding;
    if (!counter.event) return opened_.idle.push_back(std::move(opened.fd));
    Event& event = events_[*counter.event];
    if (narrowed && perf_detail(event).without_kernel == WithoutKernel::user_share)
      event.user_only = true;

    std::size_t at = opened_.families.size();
    if (group.follows_tasks)
      at = task_families_.try_emplace({*counter.event, site.task}, at).first->second;
    if (at == opened_.families.size()) {
      opened_.families.push_back({.event = *counter.event,
                                  .task = group.follows_tasks ? site.task : -1,
                                  .can_lose_time = group.role != PmuRole::software});
    }
    Family& family = opened_.families[at];
    family.counters.push_back(std::move(opened));
    // Even a software event misses a task's time on a CPU that was not listed at the start.
    if (family.task >= 0 && site.cpu != any_cpu) family.can_lose_time = true;
    if (family.counters.size() > 1 && following_.trigger != Trigger::at_exec)
      family.share = TimeShare{staggered_start_tolerance};
  }

  void fail(const PlannedCounter& counter, int error, bool needs_kernel) {
    if (!counter.event) return;
    spare_.clear();
    if (!permissions_) permissions_ = read_permissions(pmus_.root());
    const bool foreign =
        target_.kind == TargetKind::process && ::kill(target_.pid, 0) != 0 && errno == EPERM;
    events_[*counter.event].problem =
        diagnose({error, counter.encoding, needs_kernel, target_.kind, foreign}, *permissions_);
  }

  // Without them, time on the other kinds of core could not be told from multiplexing, nor lost
  // time be given to the CPU that lost it. And a pinned counter that finds no room stops its own
  // enabled time, as if the task had not run.
  void add_presence_clocks(Family& family) {
    const auto& encodings = perf_detail(events_[family.event]).encodings;
    if (family.task < 0 || encodings[0].pmu == nullptr || encodings[0].role() != PmuRole::core)
      return;
    const bool partial = encodings.size() < pmus_.cores().size();
    family.wanted_by_clocks = partial || encodings[0].attr.pinned != 0;
    if (family.wanted_by_clocks) family.share = TimeShare{presence_clock_tolerance};

    CpuList cpus;
    if (target_.split_by_place()) {
      for (const Counter& counter : family.counters) cpus.push_back(counter.cpu);
    } else if (partial) {
      for (const Encoding& encoding : encodings)
        cpus.insert(cpus.end(), encoding.pmu->cpus.begin(), encoding.pmu->cpus.end());
    } else if (family.wanted_by_clocks) {
      cpus = {any_cpu};
    }
    perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_DUMMY);
    follow_tasks(attr, following_);
    for (const int cpu : cpus) {
      PresenceClock& clock = opened_.clocks[{family.task, cpu}];
      if (!clock.fd) clock.fd = open_counter(attr, {family.task, cpu});
      if (!clock.fd) return fail({family.event, encodings[0]}, errno, false);
      family.presence_clocks.push_back(&clock);
    }
  }

  Events& events_;
  const Target& target_;
  PmuCatalog& pmus_;
  Following following_;
  UniqueFd cgroup_;
  std::optional<Problem> cgroup_problem_;
  // A failure may leave no other descriptor to read the permissions with.
  std::vector<UniqueFd> spare_ = reserve_descriptors(1);
  std::optional<Permissions> permissions_;
  CounterSet opened_;
  std::map<std::pair<std::size_t, pid_t>, std::size_t> task_families_;
};

}  // namespace

void follow_tasks(perf_event_attr& attr, Following following) {
  attr.inherit = following.descendants == Descendants::left_out ? 0 : 1;
  attr.inherit_stat = following.descendants == Descendants::recorded ? 1 : 0;
  attr.disabled = following.trigger == Trigger::at_once ? 0 : 1;
  attr.enable_on_exec = following.trigger == Trigger::at_exec ? 1 : 0;
}

CounterSet open_plan(Plan& plan, Events& events, const Target& target,
                     const std::vector<pid_t>& tasks, Following following, PmuCatalog& pmus) {
  PlanOpener opener{events, target, following, pmus};
  // Task by task, so that a thread born meanwhile seldom inherits only some of the counters.
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    // Only a counter on one CPU can have a ring, for the threads that its task starts. Past the
    // budget a task gets one counter for all CPUs, and such threads share its row.
    const bool by_thread = following.descendants == Descendants::recorded;
    const bool ringless = by_thread && i > 0 && (i + 1) * target.cpus.size() > rings_per_event;
    for (PlannedGroup& group : plan.groups) {
      if (group.follows_tasks)
        opener.open_group(group, tasks[i], ringless ? CpuList{any_cpu} : group.cpus);
    }
    if (by_thread && !ringless) opener.add_guards(plan, tasks[i]);
  }
  for (PlannedGroup& group : plan.groups) {
    if (!group.follows_tasks) opener.open_group(group, -1, group.cpus);
  }
  return opener.finish(plan);
}

}  // namespace pm
