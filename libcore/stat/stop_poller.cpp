#include "stat/stop_poller.h"

#include <sched.h>

#include "sources/cgroup/accounts.h"
#include "topology/allowed_cpus.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// A small program starts and ends within this time.
constexpr Duration polling_time = 750us;
// By then a new task and its creator have each found a CPU.
constexpr Duration placement_time = 200us;

}  // namespace

StopPoller::StopPoller(Workload& workload)
    : cpus_{allowed_cpus(Sysroot{}).value_or(CpuList{}).size()} {
  if (cpus_ < 2) return;
  const auto throttling = find_account(cgroup_of(0, Sysroot{}), CgroupAccount::throttled_ns);
  if (std::holds_alternative<CgroupNumber>(throttling)) return;
  // While a timer is due, the loop looks for signals and does not wait.
  const std::size_t timer = workload.loop().add_timer(
      Instant::max(), [this, &command = *workload.child()] { return next_poll(command); });
  workload.on_child_change([this, timer, &loop = workload.loop()] {
    stopped_at_ = Clock::now();
    loop.move_timer(timer, stopped_at_);
  });
}

Instant StopPoller::next_poll(const Child& command) {
  const Instant now = Clock::now();
  if (now >= stopped_at_ + polling_time) return Instant::max();
  // Asking takes as long as the rest of a poll, and a stop that comes meanwhile has to wait.
  if (now >= asked_at_ + placement_time) {
    asked_at_ = now;
    ready_threads_ = load_file_.read().ready_threads;
  }
  // This thread is among them, and so is the one that it has let go on since it asked.
  const std::uint64_t ready = std::max<std::uint64_t>(ready_threads_, 2);
  const Instant placed_at = stopped_at_ + placement_time;
  const bool is_placing = now < placed_at && command.may_want_another_cpu();
  if (is_placing && (ready == cpus_ || ready == cpus_ + 1)) return placed_at;
  if (ready_threads_ == 0 || ready > cpus_) return Instant::max();
  command.let_listeners_prepare();
  // The scheduler may have woken the command on this CPU.
  ::sched_yield();
  return Clock::now();
}

}  // namespace pm
