// pm-stat's side of what it shares with a command's programs during one pass.
#pragma once

#include "sources/machine.h"
#include "stat/regions/pinned_counters.h"

namespace pm {

class ProgramLink {
 public:
  // Before the command is forked.
  ProgramLink() : arena_{Arena::create_shared()} {}
  ProgramLink(const ProgramLink&) = delete;
  ProgramLink& operator=(const ProgramLink&) = delete;

  // Null if there is no shared memory.
  [[nodiscard]] const Arena* arena() const { return arena_ ? &*arena_ : nullptr; }
  // The NAME=VALUE that tells programs of the arena, in place of any outer pm-stat's.
  [[nodiscard]] std::string variable() const;

  // Once pm-stat's own events are open, tells the programs which of them to count in regions.
  void plan_regions(const Events& events, const std::vector<std::size_t>& selected,
                    const Target& target, Machine& machine);

  // Null without an arena, or without hardware events.
  [[nodiscard]] const RegionPlan* plan() const { return arena_ ? &plan_ : nullptr; }
  [[nodiscard]] PinnedCounters* pinned() { return pinned_ ? &*pinned_ : nullptr; }
  // Why regions lack the hardware events; empty if they do not.
  [[nodiscard]] const std::string& limitation() const { return limitation_; }
  [[nodiscard]] Duration age() const { return Clock::now() - made_at_; }

 private:
  Instant made_at_ = Clock::now();
  std::optional<Arena> arena_;
  RegionPlan plan_;
  std::optional<PinnedCounters> pinned_;
  std::string limitation_;
};

// Those of `selected` that regions count.
std::vector<std::size_t> region_events(const Events& events, std::vector<std::size_t> selected);

}  // namespace pm
