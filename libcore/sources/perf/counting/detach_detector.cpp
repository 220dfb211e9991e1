#include "sources/perf/counting/detach_detector.h"

#include "base/immortal.h"
#include "perf_event/counter.h"
#include "perf_event/opener.h"
#include "process/child.h"

namespace pm {

DetachDetector::DetachDetector(const Target& target) : child_{target.child} {
  if (target.kind != TargetKind::command || child_ == nullptr || ::geteuid() == 0) return;
  const perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_PAGE_FAULTS);
  faults_ = open_event({following_tasks(attr, {Trigger::at_exec}), target.pid}).fd;
  opened_at_ = Clock::now();
}

const Problem* DetachDetector::check() const {
  static const Problem& detached = immortal(Problem{
      "the command runs a setuid, setgid or unreadable program, which the kernel lets only root "
      "count",
      "run pm-stat itself with sudo, or use the proc:: events"});
  const auto reading = faults_ ? read_counter(faults_.get()) : std::nullopt;
  if (!reading) return nullptr;
  // Every program faults on its first instruction.
  if (reading->count == 0) {
    const bool had_time = Clock::now() - opened_at_ > std::chrono::milliseconds{50};
    return child_->exit_code() || had_time ? &detached : nullptr;
  }
  if (!child_->exit_code()) return nullptr;
  // If a later exec detached the counters, the command has more user time than they were enabled
  // for. The margin is for the kernel's rough split of a short process's time.
  constexpr std::uint64_t margin_ns = 20'000'000;
  const std::uint64_t user_ns = child_->usage({})[Account::user_ns].value_or(0);
  return user_ns > reading->enabled_ns + reading->enabled_ns / 2 + margin_ns &&
                 !child_->left_processes()
             ? &detached
             : nullptr;
}

}  // namespace pm
