#include "process/event_loop.h"

#include <algorithm>
#include <cerrno>
#include <thread>

namespace pm {

void EventLoop::watch(int fd, std::function<void()> handler) {
  descriptors_.push_back({fd, POLLIN});
  handlers_.push_back(std::move(handler));
}

std::size_t EventLoop::add_timer(Instant due, std::function<Instant()> handler) {
  timers_.push_back({due, std::move(handler)});
  return timers_.size() - 1;
}

void EventLoop::run_once(Instant deadline) {
  using namespace std::chrono_literals;
  const Instant now = Clock::now();
  Instant wake = deadline;
  for (Timer& timer : timers_) {
    // A timer that runs now ends the wait at once, so that the caller sees what it did.
    wake = std::min(wake, timer.due);
    if (timer.due <= now) timer.due = timer.handler();
  }

  const Duration left = std::clamp<Duration>(wake - Clock::now(), 0ns, 1h);
  const timespec timeout{.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
  for (pollfd& each : descriptors_) each.revents = 0;
  const bool failed =
      ::ppoll(descriptors_.data(), descriptors_.size(), &timeout, nullptr) < 0 && errno != EINTR;
  if (failed) std::this_thread::sleep_for(std::min<Duration>(left, 1ms));
  for (std::size_t i = 0; i < descriptors_.size(); ++i) {
    if (failed || descriptors_[i].revents != 0) handlers_[i]();
  }
}

}  // namespace pm
