// Counts events: opens them, starts them, reads them and tallies what was read. pm-stat's passes,
// event sets and a program's own report all count through it.
#pragma once

#include <functional>

#include "counting/tally_table.h"
#include "sources/catalog.h"

namespace pm {

// Calls come in this order: start; read and tally for each period but the last; stop and tally;
// finish.
class CountingSession {
 public:
  struct Options {
    // The indices of the events to count.
    std::vector<std::size_t> selected;
    Partition partition = totals_only;
  };
  // Changes observations before they are tallied.
  using Correction = std::function<void(Observations&)>;

  // Each selected event is opened, or gets a problem. The catalog and the events must outlive the
  // session.
  CountingSession(Catalog& catalog, Events& events, const Target& target, Options options,
                  Notes& notes);

  [[nodiscard]] bool counts_nothing() const { return meters_.quick.empty() && !has_slow_source(); }
  [[nodiscard]] bool has_slow_source() const { return !meters_.slow.empty(); }

  // Gives the time from which the quick sources count. Slow ones start before it.
  Instant start();
  // Lets the meters add their descriptors to the loop, which must not run after close().
  void watch(EventLoop& loop);
  // Polls the meters that are due, also before start(), and gives the time of the next call.
  Instant poll();
  // Each of these ends a period, whose values are then latest(). Without a partition, read() does
  // not allocate after its first call.
  void read(const Correction& correct = {}) { read_period(false, correct); }
  void stop(const Correction& correct = {}) { read_period(true, correct); }
  // Reads in the middle of a period, as Meter::read_for_regions() does. The period's values include
  // what it gives.
  const Observations& read_for_regions(bool with_tasks, const Correction& correct);
  // Adds the latest period to `totals`.
  void tally(TallyTable& totals, Duration length) const;
  // For a measurement's only period. It empties latest(), so that no row is held twice.
  void move_to(TallyTable& totals, Duration length);
  // Some sources know a whole measurement better than its periods. This gives their values, for
  // TallyTable::replace().
  [[nodiscard]] TallyTable finish(Notes& notes, const Correction& correct = {});
  // Gives the counters back, and keeps the values.
  void close();
  // After close(). Unlike a new session's, its first read finds its buffers allocated.
  void open(const Target& target, Notes& notes);

  [[nodiscard]] const TallyTable& latest() const { return latest_; }
  [[nodiscard]] TallyTable& latest() { return latest_; }

 private:
  void read_period(bool is_last, const Correction& correct);

  Catalog& catalog_;
  Events& events_;
  Options options_;
  bool forgets_ended_threads_;
  Meters meters_;
  std::vector<std::pair<Meter*, Instant>> polls_due_;
  Observations observations_;
  TallyTable latest_;
  // Whether `latest_` already has some of the period that is under way.
  bool has_partial_period_ = false;
};

// The indices of the events for which `wanted` holds.
std::vector<std::size_t> events_where(const Events& events,
                                      const std::function<bool(const Event&)>& wanted);

// For a target of chosen CPUs: if an event covers sockets, lets it count on those of the CPUs.
void cover_sockets(Target& target, const Events& events, Machine& machine);

}  // namespace pm
