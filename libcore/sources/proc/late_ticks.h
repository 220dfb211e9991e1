// Keeps an interval's user and system time, which come in ticks, within its exact CPU time.
#pragma once

#include "model/reading.h"
#include "process/usage.h"

namespace pm {

class LateTicks {
 public:
  void start(const Usage& usage) {
    known_ = has_times(usage);
    if (!known_) return;
    cpu_ns_ = *usage[Account::cpu_ns];
    user_ns_ = *usage[Account::user_ns];
    system_ns_ = *usage[Account::system_ns];
  }

  // Lowers the running totals by what the interval cannot hold, which waits for the next one.
  void hold_back(Usage& usage) {
    if (!known_ || !has_times(usage)) return start(usage);
    // Totals can fall, as a reaped child's time is rounded down to ticks.
    const std::uint64_t room = excess(*usage[Account::cpu_ns], cpu_ns_);
    std::uint64_t user = excess(*usage[Account::user_ns], user_ns_);
    std::uint64_t system = excess(*usage[Account::system_ns], system_ns_);
    if (user + system > room) {
      user = rescale(room, user, user + system);
      system = room - user;
    }
    cpu_ns_ += room;
    usage[Account::user_ns] = user_ns_ += user;
    usage[Account::system_ns] = system_ns_ += system;
  }

 private:
  static bool has_times(const Usage& usage) {
    return usage[Account::cpu_ns] && usage[Account::user_ns] && usage[Account::system_ns];
  }

  // A command's times start at zero.
  bool known_ = true;
  std::uint64_t cpu_ns_ = 0;
  std::uint64_t user_ns_ = 0;
  std::uint64_t system_ns_ = 0;
};

}  // namespace pm
