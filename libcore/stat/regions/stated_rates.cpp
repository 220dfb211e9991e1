#include "stat/regions/stated_rates.h"

#include "base/json.h"
#include "base/shipped_files.h"
#include "base/text.h"
#include "model/stated.h"

namespace pm {
namespace {

std::optional<Operand> stated_operand(const std::string& name, const Events& events) {
  if (name == "time") return Operand{Operand::Kind::time};
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (equal_ignoring_case(events[i].name, name) && events[i].aggregate == Aggregate::sum)
      return Operand{Operand::Kind::item, {Item::Kind::event, i}};
  }
  return std::nullopt;
}

}  // namespace

void add_stated_rates(Selection& counters) {
  const Json& file = shipped_file("rules/stated.json");
  for (const Json& rule : value_at(file, "metrics")) {
    Metric metric{.name = string_at(rule, "name"),
                  .formula = Formula{string_at(rule, "formula")},
                  .unit = string_at(rule, "unit"),
                  .group = stated_group,
                  .help = string_at(rule, "help")};
    for (const std::string& name : metric.formula.operands()) {
      if (const auto operand = stated_operand(name, counters.events))
        metric.operands.push_back(*operand);
    }
    if (metric.operands.size() < metric.formula.operands().size()) continue;
    counters.shown.push_back({Item::Kind::metric, counters.metrics.size()});
    counters.metrics.push_back(std::move(metric));
    counters.group_summaries[stated_group] = string_at(file, "summary");
  }
}

}  // namespace pm
