// The monitor counts for regions what no single thread can: whole sockets, and whole processes. A
// thread waits for it at each begin and end, and it reads the counters if a window opens or closes.
#pragma once

#include "metrics/selection.h"
#include "stat/regions/process_counters.h"
#include "stat/regions/thread_places.h"

namespace pm {

class RegionMonitor {
 public:
  // What it needs from the measurement that it is part of.
  struct Host {
    // As CountingSession::read_for_regions().
    std::function<const Observations&(bool with_tasks)> read;
    // Whether a process can have hardware counters of its own. It is asked once at most.
    std::function<bool()> has_room;
    // Whether `read` gives the command's hardware events, from its start.
    bool counts_command = false;
    // Whether other ranks share the host. A region then counts every socket, for all of them.
    bool counts_every_socket = false;
  };

  // `selected` are the events of this pass. The plan, the events and the catalog must outlive it.
  RegionMonitor(const RegionPlan& plan, const Events& events,
                const std::vector<std::size_t>& selected, Catalog& catalog, Host host);

  // Answers a RequestBlock, and those that were waiting before it.
  void answer(BlockId latest);
  // Finds where the threads in regions run. It is due at next_look().
  void look();
  [[nodiscard]] Instant next_look() const { return next_look_; }
  // Takes what the host has read for itself. If it has missed some time, it gives no observations.
  void add(const Observations& observations);
  // After add(), at the end of an interval.
  std::map<std::size_t, WindowSums> end_period();

  [[nodiscard]] bool tells_sockets_apart() const {
    return places_ && places_->has_several_sockets();
  }
  [[nodiscard]] const RegionPlan& plan() const { return plan_; }
  [[nodiscard]] RegionReader& reader() { return reader_; }
  [[nodiscard]] const Events& events() const { return events_; }
  [[nodiscard]] const MonitoredEvents& monitored() const { return monitored_; }
  // Those that a region of a whole process can have.
  [[nodiscard]] const std::vector<std::size_t>& process_events() const { return process_events_; }
  [[nodiscard]] const std::map<std::size_t, WindowSums>& totals() const {
    return windows_.totals();
  }

 private:
  struct Process {
    pid_t pid = 0;
    RegionWindows::Visitor visitor;
    std::unique_ptr<ProcessCounters> counters;
  };
  struct Caller {
    pid_t pid = 0;
    pid_t thread = 0;
    RegionWindows::Visitor visitor;
    // Into `processes_`, from its first region of the whole process.
    std::optional<int> process;
  };

  void take(BlockId id, const RequestBlock& block, Instant now);
  Process& process_of(Caller& caller, const RequestBlock& block);
  void choose_process_events();
  int locate(Process& process, Instant now);
  void settle_windows();
  void read_processes(const std::set<RegionWindows::Place>& places);
  void plan_look(Instant now);

  const RegionPlan& plan_;
  const Events& events_;
  std::vector<std::size_t> process_events_;
  Catalog& catalog_;
  Host host_;
  MonitoredEvents monitored_;
  RegionReader reader_;
  RegionWindows windows_;
  // Empty until the first request.
  std::optional<ThreadPlaces> places_;

  std::map<BlockId, Caller> callers_;
  // The threads that are inside a region of their own.
  std::set<Caller*> inside_;
  std::deque<Process> processes_;
  // By pid and start time, since a pid can be used again.
  std::map<std::pair<pid_t, std::uint64_t>, int> process_numbers_;
  // Those that still have counters.
  std::set<int> attached_;

  Instant next_look_ = Instant::max();
  // The time that it will stand for.
  Duration look_wait_{};
  // When a region of a whole process was last entered for the first time.
  Instant newest_region_at_;
  Duration look_cost_{};
};

// Those of `selected` that a thread's regions count.
std::vector<std::size_t> region_events(const Events& events, std::vector<std::size_t> selected);

// Says in the plan what threads are to do for the monitor, and which counters they are to follow.
void plan_monitoring(RegionPlan& plan, const Selection& selection,
                     const std::vector<std::size_t>& selected);

}  // namespace pm
