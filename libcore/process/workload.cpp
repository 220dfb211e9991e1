#include "process/workload.h"

#include <algorithm>

#include "base/text.h"
#include "os/environment.h"

namespace pm {
namespace {

// Few commands handle signals this early, and those that end by then spare the detector's fork.
constexpr Duration detector_delay = std::chrono::milliseconds{3};
// For kernels without pidfd_open.
constexpr Duration process_poll_period = std::chrono::milliseconds{20};

std::vector<std::string> environment_for(const WorkloadSpec& spec) {
  std::vector<std::string> environment = environment_entries();
  const auto unset = [&](std::string_view name) {
    std::erase_if(environment,
                  [&](const std::string& entry) { return split(entry, '=').front() == name; });
  };
  const auto set = [&](const std::string& entry) {
    unset(split(entry, '=').front());
    environment.push_back(entry);
  };
  if (!spec.pin.empty()) {
    // The OpenMP runtimes' own variables would win over the standard ones.
    for (const char* name : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"}) unset(name);
    std::vector<std::string> places;
    for (const int cpu : spec.pin) places.push_back(fmt::format("{{{}}}", cpu));
    set("OMP_PLACES=" + join(places, ","));
    set("OMP_PROC_BIND=close");
    if (std::getenv("OMP_NUM_THREADS") == nullptr)
      set(fmt::format("OMP_NUM_THREADS={}", spec.pin.size()));
  }
  std::ranges::for_each(spec.variables, set);
  return environment;
}

}  // namespace

Workload::Workload(ToolState& tool, const WorkloadSpec& spec)
    : signals_{tool.signals}, process_{spec.process} {
  if (spec.command.empty()) return;
  child_.emplace(Launch{.argv = spec.command,
                        .environment = environment_for(spec),
                        .signal_mask = signals_.original_mask(),
                        .ignores_sigchld = signals_.sigchld_was_ignored(),
                        .open_files = tool.file_limit.original(),
                        .output_aside = spec.output_aside});
  if (!spec.pin.empty()) set_affinity(child_->pid(), spec.pin);
}

Instant Workload::start() {
  loop_.watch(signals_.fd(), [this] {
    if (const auto signal = signals_.next()) handle(*signal);
  });
  if (!child_) {
    if (process_ != nullptr) follow_process();
    return Clock::now();
  }
  const Instant exec_time = child_->release();
  loop_.add_timer(Clock::now() + detector_delay, [this] {
    child_->disown(detector_.emplace().pid());
    return Instant::max();
  });
  return exec_time;
}

void Workload::follow_process() {
  const auto check = [this] {
    over_ = over_ || process_->ended();
    return Clock::now() + process_poll_period;
  };
  if (process_->fd() >= 0) {
    loop_.watch(process_->fd(), check);
  } else {
    loop_.add_timer(Clock::now() + process_poll_period, check);
  }
}

void Workload::wait_until(Instant deadline) {
  while (!over_) {
    loop_.run_once(std::min(deadline, time_limit_));
    const Instant now = Clock::now();
    if (!over_ && now >= time_limit_) time_out();
    if (now >= deadline) return;
  }
}

void Workload::time_out() {
  time_limit_ = Instant::max();
  timed_out_ = true;
  over_ = !child_;
  left_survivors_ = child_ && !child_->signal_all(SIGTERM);
}

void Workload::reap() {
  if (!child_) return;
  // If reaping throws, there is nothing more to wait for.
  over_ = true;
  child_->reap();
  over_ = child_->exit_code().has_value();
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
