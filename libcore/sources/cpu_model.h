// What a file of groups/cpus says about a microarchitecture.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace pm {

// An event of a CPU file or of a vendor's table.
struct TableEvent {
  std::string name;
  // A PMU as the CPU files name them: "cpu", "cpu_atom", "uncore_imc".
  std::string pmu;
  // As in sysfs: "event=0xc7,umask=0x01".
  std::string terms;
  std::string description;
  // A bit for each general counter that can count it; zero if all can.
  std::uint64_t counters = 0;
  int occupies = 1;
  // It counts nothing until further terms set a filter.
  bool needs_filter = false;
  // Why its terms would not count what its name says. Empty if they do.
  std::string flaw;
};

class CpuModel {
 public:
  // Takes one of names(), in any letter case, or "generic". Throws UsageError.
  explicit CpuModel(const std::string& name);
  static std::vector<std::string> names();

  [[nodiscard]] std::string name() const;
  // docs/reference/cpus.md describes its members.
  [[nodiscard]] const Json& file() const { return *file_; }

  // On a hybrid CPU, a name without its PMU gives the event of each.
  [[nodiscard]] std::vector<TableEvent> find_events(std::string_view name) const;
  [[nodiscard]] std::vector<TableEvent> events() const;

 private:
  const Json* file_;
};

// The portable quantities of groups/quantities.json, which a CPU file defines by its events.
const Json& quantity_entries();
// By its name or PAPI's, in any letter case. Null if it is no quantity.
const Json& quantity_entry(std::string_view name);

// Whether two event names differ at most in letter case and in '.', ':' and '_'.
bool same_event_name(std::string_view a, std::string_view b);
// The same text for all names that same_event_name() takes for one.
std::string plain_event_name(std::string_view name);

// The bits of a list such as "0-3"; zero if it is none.
std::uint64_t counter_mask(std::string_view list);

}  // namespace pm
