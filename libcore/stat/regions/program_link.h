// pm-stat's side of what it shares with a command's programs during one pass.
#pragma once

#include "os/descriptor_passing.h"
#include "runtime/regions/region_plan.h"
#include "sources/machine.h"
#include "stat/regions/shared_counters.h"

namespace pm {

class ProgramLink {
 public:
  // Before the command is forked.
  ProgramLink();
  ProgramLink(const ProgramLink&) = delete;
  ProgramLink& operator=(const ProgramLink&) = delete;

  // Null if there is no shared memory.
  [[nodiscard]] const Arena* arena() const { return arena_ ? &*arena_ : nullptr; }
  // The NAME=VALUE that tells programs of the arena, in place of any outer pm-stat's.
  [[nodiscard]] std::string variable() const;

  // Once pm-stat's own events are open, tells the programs which of them to count in regions.
  void plan_regions(const Events& events, const std::vector<std::size_t>& selected,
                    const Target& target, Machine& machine);

  // Readable when receive() is due. Negative if there is no socket for the programs' threads.
  [[nodiscard]] int fd() const { return receiver_ ? receiver_->fd() : -1; }
  void receive();

  // Null without an arena.
  [[nodiscard]] const RegionPlan* plan() const { return arena_ ? &plan_ : nullptr; }
  // With all that has been sent so far. Null unless threads share their counters.
  [[nodiscard]] SharedCounters* shared();
  // Why regions lack the hardware events; empty if they do not.
  [[nodiscard]] const std::string& limitation() const { return limitation_; }
  [[nodiscard]] Duration age() const { return Clock::now() - made_at_; }

 private:
  // Fits the plan's hardware events to the PMU, or gives the reason why regions cannot have them.
  std::string place_hardware_events(const Events& events, const std::vector<std::size_t>& own,
                                    const Target& target, Machine& machine);

  Instant made_at_ = Clock::now();
  std::optional<Arena> arena_;
  // How many hardware events the pm-stats count that this one runs under.
  std::size_t outer_events_ = 0;
  RegionPlan plan_;
  std::optional<DescriptorReceiver> receiver_;
  std::optional<SharedCounters> shared_;
  std::string limitation_;
};

// Those of `selected` that regions count.
std::vector<std::size_t> region_events(const Events& events, std::vector<std::size_t> selected);

}  // namespace pm
