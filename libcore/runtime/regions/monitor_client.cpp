#include "runtime/regions/monitor_client.h"

#include <sched.h>

#include <cerrno>

#include "os/futex.h"
#include "os/no_cancellation.h"
#include "process/usage.h"

namespace pm {
namespace {

using MonitorState = MonitorBlock::State;

// A thread waits two seconds at most. It counts steps, so that time under Ctrl-Z takes only one.
constexpr std::chrono::milliseconds monitor_wait_step{100};
constexpr int monitor_wait_steps = 20;

void add_process_accounts(RegionRequest& request) {
  static_assert(account_count <= std::tuple_size_v<decltype(request.accounts)>);
  // getrusage() splits the CPU time of the kernel's last update. Reading the clock forces one.
  thread_cpu_time();
  rusage raw{};
  ::getrusage(RUSAGE_SELF, &raw);
  const Usage usage{raw};
  for (std::size_t i = 0; i < account_count; ++i)
    request.accounts.at(i) = usage[static_cast<Account>(i)].value_or(0);
}

}  // namespace

bool MonitorClient::prepare() {
  if (block_ != nullptr || is_unreachable_) return !is_unreachable_;
  const NoCancellation no_cancellation;
  const bool is_asleep = plan_->monitor != nullptr && plan_->monitor->state == MonitorState::idle;
  if (!is_asleep || ask_monitor_to_listen(*plan_)) block_ = plan_->arena->allocate<RequestBlock>();
  is_unreachable_ = block_ == nullptr;
  if (is_unreachable_) return false;
  block_->pid = ids_.pid;
  block_->thread = ids_.thread;
  block_->own_pid = ::getpid();
  Arena::publish(*block_);
  return true;
}

void MonitorClient::wait_for_pm_stat(MonitorBlock& monitor) {
  block_->is_waiting = 1;
  BlockId earlier = monitor.requests;
  do {
    block_->next = earlier;
  } while (!monitor.requests.compare_exchange_weak(earlier, plan_->arena->id_of(block_)));
  if (earlier == 0) futex_wake(monitor.requests);

  for (int step = 0; step < monitor_wait_steps && monitor.state != MonitorState::ended; ++step) {
    const Instant deadline = Clock::now() + monitor_wait_step;
    do {
      futex_wait(block_->is_waiting, 1, deadline);
      if (block_->is_waiting == 0) return;
    } while (Clock::now() < deadline);
  }
  monitor.state = MonitorState::ended;
}

void MonitorClient::request(RegionRequest request) {
  MonitorBlock* monitor = plan_->monitor;
  if (monitor != nullptr && monitor->state == MonitorState::ended) return;
  const int programs_errno = errno;
  if (prepare()) {
    request.cpu = ::sched_getcpu();
    if (request.whole_process != 0) add_process_accounts(request);
    block_->request = request;
    if (monitor != nullptr) wait_for_pm_stat(*monitor);
    if (monitor == nullptr) plan_->own_monitor(plan_->arena->id_of(block_));
  }
  errno = programs_errno;
}

}  // namespace pm
