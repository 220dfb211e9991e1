#include "process/workload.h"

#include <algorithm>

#include "base/text.h"
#include "os/environment.h"

namespace pm {
namespace {

// Few commands handle signals this early, and those that end by then spare the detector's fork.
constexpr Duration detector_delay = std::chrono::milliseconds{3};
// The other processes of a traced command need us to deliver their part of a Ctrl-Z.
constexpr Duration stop_delay = std::chrono::milliseconds{50};
// A command writes a few hundred megabytes in this time at most.
constexpr Duration trim_period = std::chrono::milliseconds{200};
// For kernels without pidfd_open.
constexpr Duration process_poll_period = std::chrono::milliseconds{20};

std::vector<std::string> environment_for(const WorkloadSpec& spec, const OpenMpBinding& pinning) {
  std::vector<std::string> environment = environment_entries();
  const auto unset = [&](std::string_view name) {
    std::erase_if(environment, [&](const std::string& entry) {
      return std::string_view{entry}.substr(0, entry.find('=')) == name;
    });
  };
  const auto set = [&](const std::string& entry) {
    unset(split(entry, '=').front());
    environment.push_back(entry);
  };
  if (!spec.pin.empty()) {
    // The OpenMP runtimes' own variables would win over the standard ones.
    for (const char* name : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"}) unset(name);
    std::ranges::for_each(pinning.variables, set);
  }
  std::ranges::for_each(spec.variables, set);
  return environment;
}

}  // namespace

Workload::Workload(ToolState& tool, const WorkloadSpec& spec)
    : signals_{tool.signals}, processes_{spec.processes} {
  if (spec.command.empty()) return;
  if (!spec.pin.empty()) pinning_ = plan_pinning(spec.command.front(), spec.pin);
  child_.emplace(Launch{.argv = spec.command,
                        .environment = environment_for(spec, pinning_),
                        .signal_mask = signals_.original_mask(),
                        .ignores_sigchld = signals_.sigchld_was_ignored(),
                        .open_files = tool.file_limit.original(),
                        .streams = spec.streams,
                        .spawner = spec.spawner});
  if (!spec.pin.empty()) set_affinity(child_->pid(), spec.pin);
  if (const OutputTail* tail = spec.streams.tail) {
    loop_.add_timer(Clock::now() + trim_period, [tail] {
      tail->trim();
      return Clock::now() + trim_period;
    });
  }
}

Instant Workload::start() {
  loop_.watch(signals_.fd(), [this] {
    if (const auto signal = signals_.next()) handle(*signal);
  });
  if (!child_) {
    if (!processes_.empty()) follow_processes();
    return Clock::now();
  }
  stop_requests_.emplace();
  StopRequests::defer(true);
  const Instant exec_time = child_->release();
  loop_.add_timer(Clock::now() + detector_delay, [this] {
    child_->disown(detector_.emplace().pid());
    // The detector knows nothing of earlier signals, so they are taken to be the whole job's.
    if (const auto early = StopRequests::take()) stop_requested_ = early->number != SIGCONT;
    return Instant::max();
  });
  return exec_time;
}

void Workload::follow_processes() {
  const auto check = [this] {
    over_ = over_ || std::ranges::all_of(processes_, &ProcessWatch::ended);
    return Clock::now() + process_poll_period;
  };
  // Of several, one that has ended would keep its descriptor readable while the others run.
  if (processes_.size() == 1 && processes_[0].fd() >= 0) {
    loop_.watch(processes_[0].fd(), check);
  } else {
    loop_.add_timer(Clock::now() + process_poll_period, check);
  }
}

void Workload::wait_until(Instant deadline) {
  while (!over_) {
    StopRequests::defer(true);
    loop_.run_once(std::min({deadline, time_limit_, stop_time_}));
    const Instant now = Clock::now();
    if (!over_ && now >= time_limit_) time_out();
    if (now >= stop_time_) stop_with_command();
    if (now >= deadline) break;
  }
  StopRequests::defer(false);
}

void Workload::time_out() {
  time_limit_ = Instant::max();
  timed_out_ = true;
  over_ = !child_;
  left_survivors_ = child_ && !child_->signal_all(SIGTERM);
}

void Workload::reap() {
  if (child_handler_) child_handler_();
  if (!child_) return;
  const auto request = StopRequests::take();
  if (request && request->number == SIGCONT) child_->expect_to_continue();
  // If reaping throws, there is nothing more to wait for.
  over_ = true;
  child_->reap();
  over_ = child_->exit_code().has_value();
  if (!over_) return follow_job_control(request);
  // It came too late for the command, and so is ours: another run may follow.
  if (request) std::raise(request->number);
}

void Workload::follow_job_control(const std::optional<ReceivedSignal>& request) {
  if (request) {
    stop_requested_ = request->number != SIGCONT;
    if (detector_ && !reached_command(*request)) ::kill(child_->pid(), request->number);
  }
  const bool stops =
      child_->stop_signal(stop_requested_) && (stop_requested_ || under_job_control());
  stop_time_ = stops ? std::min(stop_time_, Clock::now() + stop_delay) : Instant::max();
}

void Workload::stop_with_command() {
  stop_time_ = Instant::max();
  if (const auto signal = child_->stop_signal(stop_requested_)) suspend(*signal, time_limit_);
}

// A signal to the whole process group has reached the command too, which must not get it twice.
bool Workload::reached_command(const ReceivedSignal& signal) {
  const auto to_group = detector_ ? detector_->saw(signal.number) : std::nullopt;
  // timeout(1) signals us and then the group, which is one request.
  if (to_group == true) take_signal(signal.number);
  return to_group.value_or(signal.from_terminal) && ::getpgid(child_->pid()) == ::getpgrp();
}

void Workload::handle(const ReceivedSignal& signal) {
  if (signal.number == SIGCHLD) return reap();
  // Under nohup, a hang-up is to change nothing.
  if (signal.number == SIGHUP && signal_is_ignored(SIGHUP)) return;
  interrupted_ = true;
  if (!child_) {
    over_ = true;
  } else if (!reached_command(signal)) {
    ::kill(child_->pid(), signal.number);
  }
  // The lowest signal is read first, so a repeated one could keep SIGCHLD waiting.
  if (take_signal(SIGCHLD)) reap();
}

}  // namespace pm
