#include "profile/sampling/request.h"

#include <sys/syscall.h>

#include "base/text.h"
#include "metrics/selector.h"
#include "profile/group_metrics.h"
#include "profile/sampling/perf/sampler.h"
#include "profile/sampling/ptrace/sampler.h"
#include "sources/perf/event_detail.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

constexpr double default_frequency_hz = 1000;

void refuse_contradictions(const ProfileRequest& request) {
  const auto count_of = [](std::array<bool, 3> given) { return std::ranges::count(given, true); };
  const auto targets =
      count_of({request.all_cpus, !request.pids.empty(), request.cgroup.has_value()});
  const bool by_ptrace = request.method == SamplingMethod::ptrace;
  refuse_if(targets > 1, "-a, -p and -G each name what to sample", "give one of them");
  refuse_if(targets == 0 && request.command.empty(), "there is nothing to sample",
            "give a command, or one of -a, -p and -G; see pm-profile --help");
  refuse_if(count_of({request.event.has_value(), !request.groups.empty(), request.wall}) > 1,
            "-e, -g and --wall each say what a sample stands for", "give one of them");
  refuse_if(request.pin && request.command.empty(), "--pin places a command, and none is given",
            "leave it out");
  refuse_if(request.duration == Duration{}, "--duration is zero",
            "give a length of time, such as 2s");
  refuse_if(request.period && request.frequency_hz, "-F and -c each say how often to sample",
            "give one of them");
  refuse_if(request.wall && request.method == SamplingMethod::perf_event,
            "--wall samples by ptrace, as perf_event sees only threads that run",
            "leave --method out");
  refuse_if((request.wall || by_ptrace) && request.all_cpus,
            "-a needs perf_event, and --wall and --method ptrace would stop every process in turn",
            "name the processes with -p, or a cgroup with -G");
}

bool is_clock_event(const Event& event) {
  const auto* detail = std::any_cast<PerfEvent>(&event.detail);
  return detail != nullptr && detail->is_clock;
}

// With a modifier, a clock is an event like any other, which only perf_event can sample.
bool is_cpu_time(const Event& event) {
  if (!is_clock_event(event)) return false;
  const perf_event_attr& attr = perf_detail(event).encodings.front().attr;
  return attr.exclude_user == 0 && attr.exclude_kernel == 0;
}

Target profile_target(const ProfileRequest& request, Machine& machine) {
  Target target{.cpus = online_cpus(machine.root()), .delayed = request.delay > Duration{}};
  if (!request.pids.empty()) {
    target.kind = TargetKind::process;
    target.pid = request.pids.front();
  } else if (request.cgroup) {
    target.kind = TargetKind::cgroup;
    target.cgroup = find_cgroup(*request.cgroup, machine.root());
  } else if (request.all_cpus) {
    target.kind = TargetKind::cpus;
  }
  return target;
}

Event select_one_event(const std::string& name, Catalog& catalog, const Target& target) {
  Selector selector{catalog, target};
  selector.add_events(name);
  const Selection& selection = selector.selection();
  if (selection.events.size() == 1 && selection.shown.size() == 1) return selection.events.front();
  for (const auto& problem : foreseeable_problems(selection)) {
    if (problem && selection.shown.size() == 1)
      throw Error{fmt::format("cannot sample {}: {}", name, problem->cause), problem->remedy};
  }
  throw UsageError{fmt::format("-e '{}' names {} events, and a profile is of one", name,
                               selection.events.size()),
                   "give one event; -g GROUP gives metrics of several for each function"};
}

// Gives the plan, and sets the profile's events and metrics.
SamplingPlan plan_sampling(const ProfileRequest& request, Catalog& catalog, Profile& profile) {
  refuse_contradictions(request);
  SamplingPlan plan{.target = profile_target(request, catalog.machine()),
                    .pids = request.pids,
                    .frequency_hz = request.frequency_hz.value_or(default_frequency_hz),
                    .period = request.period,
                    .samples_waits = request.wall};
  const Event event =
      select_one_event(request.event.value_or(cpu_time_event), catalog, plan.target);
  plan.events = {event};
  profile.sampled = {event.canonical.empty() ? event.name : event.canonical, event.unit,
                     event.scale};
  if (request.period && is_clock_event(event))
    throw UsageError{"-c is for events, and time is sampled", "use -F"};
  if (is_cpu_time(event)) {
    profile.sampled.name = request.wall ? wall_time_event : cpu_time_event;
  } else if (request.method == SamplingMethod::ptrace) {
    throw UsageError{fmt::format("ptrace samples all CPU time, and not {}", event.name),
                     "leave --method out"};
  }

  Selector selector{catalog, plan.target};
  for (const std::string& group : request.groups) selector.add_groups(group);
  profile.metrics = profile_metrics_of(selector.selection());
  for (const Event& member : selector.selection().events) {
    if (is_clock_event(member)) continue;
    plan.events.push_back(member);
    profile.group_events.push_back({member.name, member.unit, member.scale});
  }
  return plan;
}

std::string target_words(const ProfileRequest& request) {
  if (request.all_cpus) return "all CPUs";
  if (request.cgroup) return "cgroup " + *request.cgroup;
  std::vector<std::string> processes;
  for (const pid_t pid : request.pids)
    processes.push_back(fmt::format("{} ({})", pid, thread_name(pid, pid)));
  if (processes.empty()) return {};
  return (processes.size() == 1 ? "process " : "processes ") + join(processes, ", ");
}

// A server's workers are mostly there already, and its first process does nothing.
void remark_on_earlier_children(const std::vector<pid_t>& pids, Profile& profile) {
  constexpr std::size_t named_limit = 16;
  std::vector<pid_t> children = with_descendants(pids);
  children.erase(children.begin(), children.begin() + std::ssize(pids));
  if (children.empty()) return;
  profile.remarks.push_back(
      fmt::format("Children that ran already are not sampled. To include them, add {}.",
                  children.size() > named_limit ? "--tree" : "-p " + pid_list(children)));
}

std::unique_ptr<Sampler> open_sampler(const ProfileRequest& request, const SamplingPlan& plan,
                                      Machine& machine, Recording& recording, Profile& profile) {
  Problem obstacle{"ptrace samples only time", "leave --method out"};
  const bool tries_perf = !request.wall && request.method != SamplingMethod::ptrace;
  try {
    if (tries_perf) return make_perf_sampler(plan, machine.pmus(), recording, profile);
  } catch (const Error& error) {
    obstacle = problem_from(error);
    if (request.method || request.all_cpus || !is_cpu_time(plan.events.front())) {
      throw Error{fmt::format("cannot sample {}: {}", plan.events.front().name, obstacle.cause),
                  obstacle.remedy};
    }
    profile.remarks.push_back(fmt::format(
        "Sampled by ptrace, which slows the program more, because {}.", obstacle.text()));
  }
  profile.method = SamplingMethod::ptrace;
  profile.user_only = false;
  for (SampledEvent& event : profile.group_events) event.problem = obstacle;
  try {
    return make_ptrace_sampler(plan, recording, profile);
  } catch (const Error& error) {
    if (!tries_perf) throw;
    throw Error{fmt::format("{}, and {}", error.what(), obstacle.cause),
                obstacle.remedy.empty() ? error.remedy() : obstacle.remedy};
  }
}

// Since Linux 6.12, a thread that asks for a short time slice gets a busy CPU as soon as it wakes.
// The command has been forked, and keeps its own.
void ask_for_prompt_wakeups() {
  // struct sched_attr, which the C library's headers lack.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime_ns = 100'000;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void follow_workload(const ProfileRequest& request, Workload& workload, Sampler& sampler,
                     Profile& profile) {
  sampler.join(workload);
  const Instant start = workload.start() + request.delay;
  if (request.duration) workload.set_time_limit(start + *request.duration);
  try {
    if (request.delay > Duration{}) workload.wait_until(start);
    if (workload.over()) {
      profile.remarks.emplace_back("The run ended before the delay of -D had passed.");
    } else {
      sampler.start();
      workload.wait();
      profile.elapsed_s = to_seconds(Clock::now() - start);
    }
  } catch (const std::exception& error) {
    // The command must not suffer from our failure, and the samples so far are still true.
    profile.remarks.push_back(fmt::format("Sampling ended early: {}.", error.what()));
    sampler.stop();
    if (workload.child() != nullptr) workload.wait();
    return;
  }
  sampler.stop();
}

void remark_on_end(Workload& workload, const SamplingPlan& plan, Machine& machine,
                   Profile& profile) {
  const auto remark_if = [&](bool holds, const char* text) {
    if (holds) profile.remarks.emplace_back(text);
  };
  if (const auto& warning = workload.pin_warning()) profile.remarks.push_back(*warning);
  remark_if(
      workload.child() != nullptr && workload.timed_out(),
      "At the end of --duration, pm-profile sent the command SIGTERM, and sampled until it ended.");
  remark_if(workload.left_survivors(),
            "Some of the command's processes could not be found or signalled, and may still run.");
  remark_if(workload.left_processes() && plan.target.kind == TargetKind::command,
            "The command left processes running. They were sampled until it ended.");
  remark_if(profile.method == SamplingMethod::perf_event &&
                online_cpus(machine.root()) != plan.target.cpus,
            "CPUs went offline or came online. Only those that stayed online were fully sampled.");
}

}  // namespace

std::string check_profile_request(const ProfileRequest& request, Machine& machine) {
  Catalog catalog{machine};
  Profile profile;
  plan_sampling(request, catalog, profile);
  return profile.sampled.name;
}

Profile record_profile(const ProfileRequest& request, Machine& machine, ToolState& tool) {
  Catalog catalog{machine};
  Profile profile{.command = request.command, .machine = machine_info(machine)};
  SamplingPlan plan = plan_sampling(request, catalog, profile);
  const std::vector<ProcessWatch> watches{request.pids.begin(), request.pids.end()};
  profile.target = target_words(request);
  remark_on_earlier_children(request.pids, profile);

  Workload workload{
      tool,
      {.command = request.command,
       .processes = watches,
       .pin = request.pin ? select_cpus(*request.pin, machine.root(), CpuUse::move) : CpuList{}}};
  plan.target.child = workload.child();
  if (plan.target.kind == TargetKind::command) plan.pids = {workload.child()->pid()};
  ask_for_prompt_wakeups();
  Recording recording{profile};
  const auto sampler = open_sampler(request, plan, machine, recording, profile);
  follow_workload(request, workload, *sampler, profile);
  profile.exit_code = workload.exit_code();
  remark_on_end(workload, plan, machine, profile);
  recording.finish();
  return profile;
}

}  // namespace pm
