// Bounds the CPU time that polling /proc takes.
#pragma once

#include <algorithm>

#include "os/clock.h"

namespace pm {

// Keeps one kind of look to a share of a CPU: its pause is a multiple of what it cost. It has 10 ms
// in hand for a short measurement.
class LookBudget {
 public:
  static constexpr int usual_pause_factor = 1000;

  explicit LookBudget(int pause_factor = usual_pause_factor) : pause_factor_{pause_factor} {}

  [[nodiscard]] Duration pause() const { return due_ - Clock::now(); }
  // A read that is wanted anyway may take 5 %.
  [[nodiscard]] bool allows_at_read() const { return Clock::now() - spent_at_ >= 20 * cost_; }

  template <typename Look>
  void spend_on(Look look) {
    using namespace std::chrono_literals;
    const Duration before = thread_cpu_time();
    look();
    cost_ = thread_cpu_time() - before;
    spent_at_ = Clock::now();
    due_ = std::clamp(due_, spent_at_ - 10ms * pause_factor_, spent_at_) + cost_ * pause_factor_;
  }

 private:
  int pause_factor_;
  Instant due_;
  Instant spent_at_;
  Duration cost_{};
};

}  // namespace pm
