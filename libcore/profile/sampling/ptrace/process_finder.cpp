#include "profile/sampling/ptrace/process_finder.h"

#include "base/text.h"
#include "os/files.h"

namespace pm {
namespace {

// A process can join a cgroup without being new, and a container can fake /proc/loadavg.
constexpr Duration look_period = std::chrono::milliseconds{50};

}  // namespace

ProcessFinder::ProcessFinder(const SamplingPlan& plan) : plan_{plan} {
  const std::vector<pid_t> tree = with_descendants(plan.pids);
  earlier_descendants_.insert(tree.begin(), tree.end());
  for (const pid_t pid : plan.pids) earlier_descendants_.erase(pid);
  missed_children_ = plan.target.follows_tasks() && !children_of(::getpid());
}

bool ProcessFinder::is_worth_a_look(Instant now) {
  const std::uint64_t id = load_file_.read().newest_task_id;
  // A new task has its id before it can be found, so the next tick looks once more.
  const bool is_new = std::exchange(newest_id_, id) != id;
  if (!is_new && now < next_look_) return false;
  next_look_ = is_new ? now : now + look_period;
  return true;
}

bool ProcessFinder::is_silent_child(pid_t pid) {
  constexpr std::size_t exit_signal_field = 38;
  return stat_field(pid, exit_signal_field) == 0U;
}

std::vector<pid_t> ProcessFinder::processes(std::vector<pid_t> known) {
  if (plan_.target.kind == TargetKind::cgroup) {
    known = processes_in_cgroup(plan_.target.cgroup);
  } else if (plan_.target.kind == TargetKind::command) {
    known = plan_.target.child->live_processes().pids;
  } else {
    known = with_descendants(known.empty() ? plan_.pids : known);
  }
  std::erase_if(known, [this](pid_t pid) {
    return pid == 0 || pid == ::getpid() || earlier_descendants_.contains(pid);
  });
  return known;
}

}  // namespace pm
