// The counters of one whole process, for the regions that cover all of its threads.
#pragma once

#include "counting/session.h"
#include "sources/app/counter_reader.h"
#include "stat/regions/region_windows.h"

namespace pm {

// How the monitor counts each event of a region. These are indices into the events.
struct MonitoredEvents {
  std::vector<std::size_t> of_sockets;
  // The rest are for whole processes. Accounts come with each request.
  std::vector<std::size_t> accounts;
  // Perf events that are opened again, on the process.
  std::vector<std::size_t> copied;
  // Hardware events for which the PMU has no more room. The command's own counters stand in, which
  // is right while no other process of the command runs.
  std::vector<std::size_t> of_command;
};

class ProcessCounters {
 public:
  // Attaches to the thread's process. All but the block must outlive it.
  ProcessCounters(const RequestBlock& thread, const RegionPlan& plan, Events events,
                  const MonitoredEvents& monitored, Catalog& catalog);

  // Each gives the increase since its last call.
  WindowSums read();
  WindowSums take_accounts(const RegionRequest& request);

 private:
  const RegionPlan& plan_;
  const MonitoredEvents& monitored_;
  // A copy, since opening sets problems. The last is the process's task-clock.
  Events events_;
  // Null if the process cannot be reached.
  std::unique_ptr<CountingSession> session_;
  CounterReader counters_;
  CounterAmounts amounts_;
  decltype(RegionRequest::accounts) accounts_{};
};

}  // namespace pm
