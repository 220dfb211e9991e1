#include "metrics/selection.h"

#include <set>

#include "base/text.h"
#include "model/copy_names.h"

namespace pm {

std::vector<std::size_t> events_behind(const Selection& selection, Item item) {
  std::set<Item> reached{item};
  for (std::vector<Item> waiting{item}; !waiting.empty();) {
    const Item next = waiting.back();
    waiting.pop_back();
    if (next.kind == Item::Kind::event) continue;
    for (const Operand& operand : selection.metrics[next.index].operands) {
      if (operand.kind == Operand::Kind::item && reached.insert(operand.item).second)
        waiting.push_back(operand.item);
    }
  }
  std::vector<std::size_t> events;
  for (const Item each : reached) {
    if (each.kind == Item::Kind::event) events.push_back(each.index);
  }
  return events;
}

std::optional<Problem> foreseeable_problem(const Metric& metric, const ProblemOf& problem_of) {
  const auto value = metric.formula.foresee([&](std::size_t index) -> std::optional<Value> {
    const Operand& operand = metric.operands[index];
    if (operand.kind == Operand::Kind::constant) return counted(operand.constant);
    const auto problem =
        operand.kind == Operand::Kind::item ? problem_of(operand.item) : std::nullopt;
    return problem ? std::optional{unavailable(*problem)} : std::nullopt;
  });
  return value && !value->available() ? std::optional{*value->problem} : std::nullopt;
}

std::vector<std::optional<Problem>> foreseeable_problems(const Selection& selection) {
  std::vector<std::optional<Problem>> problems;
  for (const Metric& metric : selection.metrics) {
    problems.push_back(foreseeable_problem(metric, [&](Item item) {
      return item.kind == Item::Kind::event ? selection.events[item.index].problem
                                            : problems[item.index];
    }));
  }
  return problems;
}

std::string elapsed_name(std::size_t pass) { return copy_name("elapsed", pass + 1); }

}  // namespace pm
