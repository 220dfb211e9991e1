// Binds the names in formulas to events, quantities, constants and other metrics.
#pragma once

#include <map>
#include <set>
#include <string>

#include "metrics/groups/quantities.h"
#include "metrics/selection.h"
#include "sources/catalog.h"

namespace pm {

inline constexpr std::size_t metric_limit = 4096;

// Adds events and metrics to a selection. An event that several formulas name is added once.
class Binder {
 public:
  Binder(Catalog& catalog, const Target& target);

  [[nodiscard]] Selection& selection() { return selection_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Catalog& catalog() const { return catalog_; }

  // An event that the user named. It shares a counter with formulas, but not with its own repeats.
  Item add_named_event(Event event);
  // An event that only formulas use. If the selection has it already, that one is returned.
  Item add_operand_event(Event event);
  // Lower-case names that a formula sees before all others, such as its group's earlier metrics.
  using Locals = std::map<std::string, Item>;
  // Fills in the operands. Throws UsageError for an unknown one.
  Item add_metric(Metric metric, const Locals& locals, const std::string& modifiers = {});

  // The events of a name, which may be one of PAPI's presets. None if it is unknown.
  Events resolve_events(const std::string& name);
  // The metric of a quantity's name, with any modifiers. It is not yet added.
  struct QuantityUse {
    Metric metric;
    std::string modifiers;
  };
  std::optional<QuantityUse> resolve_quantity(const std::string& name);
  Item add_quantity(QuantityUse use);

  // Whether the metric is unavailable whatever is counted, as when this CPU lacks its quantity.
  [[nodiscard]] bool is_undefined(Item metric) const {
    return undefined_[metric.index].has_value();
  }
  // By its canonical name, or its name in the results. Letter case tells :h from :H.
  [[nodiscard]] std::optional<Item> find_known(const std::string& name) const;

  // Replaces cpu_time, busy_time and pm::machine_cpu_time by the events that give them for this
  // target.
  [[nodiscard]] Formula with_target_times(const Formula& formula);

  [[noreturn]] void refuse_unknown(std::string_view what, const std::string& name,
                                   std::vector<std::string> more_names);

 private:
  Operand bind(const std::string& name, const Locals& locals, const std::string& modifiers);
  Item add_event(Event event);
  bool is_portable_name(const std::string& name);
  bool has_socket_event(const Formula& formula);
  bool cycles_are_user_only();
  std::string time_formula(const std::string& name);

  Catalog& catalog_;
  Target target_;
  Quantities quantities_;
  Selection selection_;
  std::map<std::string, Item> known_;
  std::set<std::size_t> operands_only_;
  std::vector<std::optional<Problem>> undefined_;
};

// The formula for the seconds that cycles:u is divided by to give a clock rate.
std::string user_time_for_cycles();

}  // namespace pm
