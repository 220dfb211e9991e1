// LIKWID's kind of event set: events and metrics for each of some CPUs, summed over many stretches.
#pragma once

#include "counting/tally.h"
#include "metrics/groups/group.h"
#include "metrics/selection.h"
#include "sources/catalog.h"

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
  // These two end a stretch.
  void read();
  void stop();

  // Of the last stretch, or of all. `cpu` is an index into the CPUs.
  [[nodiscard]] Value value(Item item, std::size_t cpu, bool last) const;
  [[nodiscard]] double seconds(bool last) const { return to_seconds((last ? last_ : all_).length); }

 private:
  struct Stretch {
    Duration length{};
    // By CPU, then by event.
    std::vector<std::vector<Tally>> tallies;
  };

  void select(const std::string& text);
  [[nodiscard]] std::optional<std::size_t> cpu_of(const Observation& observation);
  void end_stretch(Instant now);

  CpuList cpus_;
  Machine machine_{Sysroot::from_environment()};
  Catalog catalog_{machine_};
  Target target_;
  std::optional<Group> group_;
  Selection selection_;
  std::vector<Item> events_;
  std::vector<Item> metrics_;
  Meters meters_;
  Instant begun_;
  Stretch last_;
  Stretch all_;
};

}  // namespace pm
