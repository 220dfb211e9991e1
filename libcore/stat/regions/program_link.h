// pm-stat's side of what it shares with a command's programs during one pass.
#pragma once

#include "os/descriptor_passing.h"
#include "runtime/regions/region_plan.h"
#include "sources/machine.h"
#include "stat/regions/region_monitor.h"
#include "stat/regions/request_relay.h"
#include "stat/regions/shared_counters.h"

namespace pm {

class ProgramLink {
 public:
  // Before the command is forked. In a series of runs, `kept` holds the arena for the next,
  // since a new one is a tenth of the cost of a short run.
  explicit ProgramLink(std::optional<Arena>* kept = nullptr);
  ProgramLink(const ProgramLink&) = delete;
  ProgramLink& operator=(const ProgramLink&) = delete;
  ~ProgramLink() { stop_monitor(); }

  // Null if there is no shared memory.
  [[nodiscard]] const Arena* arena() const { return arena_ ? &*arena_ : nullptr; }
  // The NAME=VALUE that tells programs of the arena, in place of any outer pm-stat's.
  [[nodiscard]] std::string variable() const;

  // Once pm-stat's own events are open, tells the programs which of them to count in regions. The
  // host needs only `read` and `counts_every_socket`.
  void plan_regions(const Selection& selection, const std::vector<std::size_t>& selected,
                    const Target& target, Catalog& catalog, RegionMonitor::Host host);

  // Lets the loop serve the programs' threads.
  void watch(EventLoop& loop);
  // Processes that outlive the command then wait for no answer.
  void stop_monitor();

  // Null without an arena.
  [[nodiscard]] RegionMonitor* monitor() { return monitor_ ? &*monitor_ : nullptr; }
  // With all that has been sent so far. Null unless threads share their counters.
  [[nodiscard]] SharedCounters* shared();
  // Why regions lack the hardware events; empty if they do not.
  [[nodiscard]] const std::string& limitation() const { return limitation_; }

 private:
  void receive();
  // Fits the plan's hardware events to the PMU, or gives the reason why regions cannot have them.
  std::string place_hardware_events(const Events& events, const std::vector<std::size_t>& own,
                                    const Target& target, Machine& machine);

  std::optional<Arena> own_arena_;
  std::optional<Arena>& arena_;
  // How many hardware events the pm-stats count that this one runs under.
  std::size_t outer_events_ = 0;
  RegionPlan plan_;
  std::optional<DescriptorReceiver> receiver_;
  std::optional<SharedCounters> shared_;
  std::string limitation_;
  std::optional<RegionMonitor> monitor_;
  // Empty until a thread needs the monitor.
  std::optional<RequestRelay> relay_;
  // Requests wait here while pm-stat reads its counters, which the monitor would read too.
  std::vector<BlockId> requests_;
  std::function<void()> serve_soon_ = [] {};
};

}  // namespace pm
