// The events to count and the metrics to compute from them.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/formula/formula.h"
#include "sources/event.h"

namespace pm {

// An event or a metric of a selection.
struct Item {
  enum class Kind { event, metric };

  Kind kind{};
  std::size_t index = 0;

  auto operator<=>(const Item&) const = default;
};

struct Operand {
  enum class Kind { item, time, constant };

  Kind kind{};
  Item item;
  Number constant = 0;
  // For time: the run of the command whose elapsed time is meant.
  std::size_t pass = 0;
};

struct Metric {
  enum class Role {
    metric,
    // A count under a portable name.
    quantity,
    // A condition, which if true makes `help` its group's conclusion.
    verdict,
  };

  std::string name;
  Formula formula;
  // One for each of the formula's. A metric's operands come before it in the selection.
  std::vector<Operand> operands;
  Role role = Role::metric;
  std::string unit;
  std::string group;
  std::string help;
  // What to bear in mind on this CPU.
  std::string caveat;
  // For a default metric: the operand that a table shows it beside.
  std::optional<std::size_t> beside;
  // As in Definition.
  std::string parent;
  std::string threshold;
};

struct Selection {
  Events events;
  std::vector<Metric> metrics;
  // What was asked for, in order. The other items are only operands.
  std::vector<Item> shown;
  std::map<std::string, std::string> group_summaries;
  // The events' names in the order of the first LIKWID file's EVENTSET; empty for one not counted.
  std::vector<std::string> likwid_events;
  // How often the command runs. Each event belongs to one pass.
  std::size_t passes = 1;
  // The pass in which the command runs under Valgrind, if one does.
  std::optional<std::size_t> simulated_pass;

  // Evidence comes last, and is no part of a result.
  [[nodiscard]] std::span<const Event> reported_events() const {
    return {events.begin(), std::ranges::find_if(events, &Event::is_evidence)};
  }
  [[nodiscard]] const std::string& name_of(Item item) const {
    return item.kind == Item::Kind::event ? events[item.index].name : metrics[item.index].name;
  }
  [[nodiscard]] const std::string& unit_of(Item item) const {
    return item.kind == Item::Kind::event ? events[item.index].unit : metrics[item.index].unit;
  }
};

// The indices of the events that an item is computed from, ascending.
std::vector<std::size_t> events_behind(const Selection& selection, Item item);

using ProblemOf = std::function<std::optional<Problem>(Item)>;
// Why a metric will be unavailable, if its formula and its operands' problems show that beforehand.
std::optional<Problem> foreseeable_problem(const Metric& metric, const ProblemOf& problem_of);
// The same for each metric, from the events' problems.
std::vector<std::optional<Problem>> foreseeable_problems(const Selection& selection);

// "elapsed", and "elapsed#2" for the second pass.
std::string elapsed_name(std::size_t pass);

}  // namespace pm
