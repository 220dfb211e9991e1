// Counts all that runs on some CPUs, with a value for each CPU, as LIKWID's event sets do.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pm/event_set.h"

#pragma GCC visibility push(default)
namespace pm {

// One thread at a time may use it. A call out of order, or a position past the end, throws
// UsageError.
class PerCpuSet {
 public:
  struct Metric {
    std::string name;
    std::string unit;
    std::string formula;
  };
  struct Contents {
    std::vector<int> cpus;
    std::vector<std::string> events;
    // The rest is empty unless it was made from a group.
    std::vector<Metric> metrics;
    std::string group;
    std::string summary;
    std::string description;
  };
  // A period lasts from start() or read() to the next read() or stop().
  enum class Periods { all, last };

  // `names` is a group's name or file, or events between commas, which may be written as LIKWID's
  // EVENT:COUNTER:OPTION. `cpus` is an expression such as "0-3" or "S1". It opens no counter yet.
  PerCpuSet(std::string_view names, std::string_view cpus);
  PerCpuSet(PerCpuSet&& other) noexcept;
  PerCpuSet& operator=(PerCpuSet&& other) noexcept;
  ~PerCpuSet();

  [[nodiscard]] const Contents& contents() const;
  // Tries the counters, and throws Error if nothing in the set can be counted.
  void probe();

  // Earlier periods are kept.
  void start();
  void read();
  void stop();

  // `index` and `cpu` are positions in the lists of contents(). What covers a socket or the machine
  // is counted on the first of its CPUs, and is zero on the others.
  [[nodiscard]] EventValue event(std::size_t index, std::size_t cpu, Periods periods) const;
  [[nodiscard]] EventValue metric(std::size_t index, std::size_t cpu, Periods periods) const;
  [[nodiscard]] double seconds(Periods periods) const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace pm
#pragma GCC visibility pop
