#include "process/supervisor.h"

#include <poll.h>

#include <array>
#include <cerrno>
#include <thread>

namespace pm {

using namespace std::chrono_literals;

Supervisor::Supervisor(SignalQueue& signals, Child* child, const ProcessWatch* process)
    : signals_{signals}, child_{child}, process_{child == nullptr ? process : nullptr} {
  // Few commands handle signals in their first milliseconds, and those that end by then save a
  // fork.
  if (child != nullptr) detector_due_ = Clock::now() + 3ms;
}

void Supervisor::wait_until(Instant deadline) {
  do {
    if (Clock::now() >= detector_due_) {
      detector_due_ = Instant::max();
      child_->disown(detector_.emplace().pid());
    }
    Instant wake = std::min(deadline, detector_due_);
    if (process_ != nullptr && process_->fd() < 0) wake = std::min(wake, Clock::now() + 20ms);
    const Duration left = std::clamp<Duration>(wake - Clock::now(), 0ns, 1h);
    const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
    std::array<pollfd, 3> watched{
        {{signals_.fd(), POLLIN}, {process_ ? process_->fd() : -1, POLLIN}, {extra_fd_, POLLIN}}};
    if (::ppoll(watched.data(), watched.size(), &timeout, nullptr) < 0 && errno != EINTR) {
      // None of the calls below waits, so each can simply be tried.
      std::this_thread::sleep_for(std::min<Duration>(left, 1ms));
      for (pollfd& each : watched) each.revents = each.fd < 0 ? 0 : POLLIN;
    }

    if (watched[2].revents != 0) extra_handler_();
    if (const auto signal = watched[0].revents == 0 ? std::nullopt : signals_.next())
      handle(*signal);
    if (process_ != nullptr && (watched[1].fd < 0 || watched[1].revents != 0))
      over_ = over_ || process_->ended();
  } while (!over_ && Clock::now() < deadline);
}

bool Supervisor::end_early() {
  if (child_ == nullptr) over_ = true;
  return over_ || child_->signal_all(SIGTERM);
}

bool Supervisor::reached_command(const ReceivedSignal& signal) {
  const auto to_group = detector_ ? detector_->saw(signal.number) : std::nullopt;
  // timeout(1) signals us and then the group, which is one request.
  if (to_group == true) take_signal(signal.number);
  return to_group.value_or(signal.from_terminal) && ::getpgid(child_->pid()) == ::getpgrp();
}

void Supervisor::reap() {
  if (child_ == nullptr) return;
  // After a failure, there is nothing more to wait for.
  over_ = true;
  child_->reap();
  over_ = child_->exit_code().has_value();
}

void Supervisor::handle(const ReceivedSignal& signal) {
  if (signal.number == SIGCHLD) return reap();
  // Under nohup, a hang-up is to change nothing.
  if (signal.number == SIGHUP && signal_is_ignored(SIGHUP)) return;
  interrupted_ = true;
  if (child_ == nullptr) {
    over_ = true;
  } else if (!reached_command(signal)) {
    ::kill(child_->pid(), signal.number);
  }
  // The lowest signal is read first, so a repeated one could keep SIGCHLD waiting.
  if (take_signal(SIGCHLD)) reap();
}

}  // namespace pm
