// One run of the command, or one stretch of watching a target.
#pragma once

#include <functional>

#include "counting/tally_table.h"
#include "os/descriptors.h"
#include "process/child.h"
#include "process/exit_clock.h"
#include "process/process.h"
#include "process/signals.h"
#include "process/supervisor.h"
#include "sources/catalog.h"
#include "stat/regions/program_link.h"
#include "stat/request.h"

namespace pm {

// What all passes of a measurement share.
struct PassContext {
  const Request& request;
  Catalog& catalog;
  Target target;
  CpuList pin;
  Partition partition;
  std::optional<ProcessWatch> process;
  RaisedFileLimit file_limit;
  SignalQueue signals;
};

struct PassResult {
  // Unavailable if the target ended during the delay.
  Value elapsed;
  int exit_code = 0;
  bool interrupted = false;
  // Whether the end of --duration missed some of the command's processes.
  bool left_survivors = false;
};

class Pass {
 public:
  // Opens the events of pass `number`, and holds the command ready.
  Pass(PassContext& context, Events& events, std::size_t number, Notes& notes);

  struct Listener {
    // Once the command has started.
    std::function<void()> started;
    std::function<void(const TallyTable&, const Interval&)> interval;
  };
  // Adds to `totals`. After a failure, a command still runs to its end first if it can.
  PassResult run(TallyTable& totals, const Listener& listener);

  // Null without a command.
  [[nodiscard]] const ProgramLink* link() const { return link_ ? &*link_ : nullptr; }

 private:
  class Poller;

  [[nodiscard]] PinnedCounters* pinned() { return link_ ? link_->pinned() : nullptr; }

  void start_meters();
  void count_to_end(Supervisor& supervisor, Poller& poller, TallyTable& totals,
                    const Listener& listener);
  void wait_out(Supervisor& supervisor);
  Value give_up_before_start();
  enum class Read { interval, last };
  void read_meters(Read read, Instant now, TallyTable& totals, const Listener& listener);
  void finish_meters(TallyTable& totals);

  PassContext& context_;
  Events& events_;
  std::size_t number_;
  Notes& notes_;
  std::optional<ProgramLink> link_;
  std::optional<Child> child_;
  // Those of slow sources come last.
  Meters meters_;
  std::size_t quick_meters_ = 0;
  // Only with a slow source, which can keep us from seeing the command end.
  std::optional<ExitClock> exit_clock_;
  Instant start_;
  Instant last_read_;
  bool left_survivors_ = false;
};

}  // namespace pm
