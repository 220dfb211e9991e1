// LIKWID's kind of event set: events and metrics for each of some CPUs, summed over many periods.
#pragma once

#include "counting/session.h"
#include "metrics/groups/group.h"
#include "metrics/selection.h"

namespace pm {

class CpuGroup {
 public:
  // `text` is a group's name or file, or "EVENT:COUNTER:OPTION,…". Throws UsageError.
  CpuGroup(const std::string& text, CpuList cpus);

  // Nothing for a list of events.
  [[nodiscard]] const std::optional<Group>& group() const { return group_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  // What LIKWID calls the events, and the metrics.
  [[nodiscard]] const std::vector<Item>& events() const { return events_; }
  [[nodiscard]] const std::vector<Item>& metrics() const { return metrics_; }

  // Opens the counters once, and throws Error if none can count.
  void probe();
  void start();
  [[nodiscard]] bool is_running() const { return session_ != nullptr; }
  // These two end a period.
  void read();
  void stop();

  // Of the last period, or of all. `cpu` is an index into the CPUs.
  [[nodiscard]] Value value(Item item, std::size_t cpu, bool last) const;
  [[nodiscard]] double seconds(bool last) const {
    return to_seconds(last ? last_length_ : length_);
  }

 private:
  void select(const std::string& text);
  [[nodiscard]] std::optional<Part> cpu_of(const Place& place, Scope scope);
  void end_period(Instant now);

  CpuList cpus_;
  Machine machine_{Sysroot::from_environment()};
  Catalog catalog_{machine_};
  Target target_;
  std::optional<Group> group_;
  Selection selection_;
  std::vector<Item> events_;
  std::vector<Item> metrics_;
  // Its parts are positions in `cpus_`.
  TallyTable totals_{0};
  // Only while it counts.
  std::unique_ptr<CountingSession> session_;
  TallyTable last_{0};
  Instant begun_;
  Duration last_length_{};
  Duration length_{};
};

}  // namespace pm
