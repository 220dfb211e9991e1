#include "analysis/gates/conditions.h"

#include <algorithm>
#include <cmath>

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "metrics/selector.h"
#include "pm/error.h"

namespace pm {
namespace {

TargetKind target_kind_of(const Request& request) {
  if (!request.pids.empty()) return TargetKind::process;
  if (request.cgroup) return TargetKind::cgroup;
  return request.all_cpus || request.cpus ? TargetKind::cpus : TargetKind::command;
}

// The names that a result would have, in total or in a region.
std::vector<Definition> names_selected(const Selection& selection, const Reference& reference) {
  std::vector<Definition> names{{.name = "elapsed"}};
  for (const Event& event : selection.events) names.push_back({.name = event.name});
  for (const Metric& metric : selection.metrics)
    names.push_back({.name = metric.name, .group = metric.group});
  if (!reference.region.empty()) {
    for (const char* name : {"calls", time_inside_name, socket_time_name})
      names.push_back({.name = name});
  }
  return names;
}

std::string operand_text(const Value& value, const std::string& unit) {
  if (!value.available()) return "unavailable";
  const auto number = static_cast<double>(value.number);
  const char* about = value.status == Status::estimated ? "~" : "";
  if (unit == "share") return fmt::format("{}{:.4g} %", about, 100 * number);
  if (!unit.empty()) {
    const Scaled scaled = scale_for_reading(number, unit);
    return fmt::format("{}{} {}", about, scaled.number, scaled.unit);
  }
  return about + (std::abs(number) >= 1e6 && std::abs(number) < 1e20
                      ? fmt::format("{:.0f}", number)
                      : fmt::format("{:.6g}", number));
}

}  // namespace

void refuse_condition(const Formula& formula, const std::string& why, const std::string& remedy) {
  throw UsageError{fmt::format("in --fail-if '{:.200}': {}", formula.text(), why), remedy};
}

std::string hint_for_missing(const std::string& name, const std::vector<Definition>& definitions,
                             const std::string& otherwise) {
  std::vector<std::string> names;
  for (const Definition& definition : definitions) {
    if (definition.name.starts_with(name + "-"))
      return fmt::format("a name with a hyphen goes in braces, as in {{{}}}", definition.name);
    names.push_back(definition.name);
  }
  return did_you_mean(name, names, otherwise);
}

Value missing_region(const Reference& reference, std::vector<std::string> regions) {
  std::erase(regions, "");
  const auto inner = std::ranges::find_if(
      regions, [&](const std::string& path) { return path.ends_with("/" + reference.region); });
  return unavailable({fmt::format("there is no region '{}'", reference.region),
                      inner != regions.end() ? fmt::format("give its whole path, '{}'", *inner)
                                             : did_you_mean(reference.region, regions,
                                                            "pm-stat shows a program's regions")});
}

int exit_code_of(std::span<const Check> checks) {
  for (const Check& check : checks) {
    if (check.held.available()) continue;
    throw Error{
        fmt::format("cannot decide --fail-if '{}': {}", check.condition, check.held.problem->cause),
        check.held.problem->remedy};
  }
  return std::ranges::any_of(checks, &Check::failed) ? condition_held_exit_code : 0;
}

Conditions::Conditions(const std::vector<std::string>& texts) {
  for (const auto& text : texts) {
    try {
      formulas_.emplace_back(text, Formula::Use::condition);
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("in --fail-if: {}", error.what()), error.remedy()};
    }
  }
}

void Conditions::extend(Request& request, Machine& machine, bool as_baseline) {
  if (empty()) return;
  check_request(request);
  Catalog catalog{machine};
  // Beside a simulated event, the default events would all be unavailable.
  const auto is_simulated = [](const Formula& formula) {
    return std::ranges::any_of(formula.references(), [](const Reference& reference) {
      return !reference.of_baseline && source_traits::of_prefix(reference.name).is_simulated;
    });
  };
  request.adds_to_defaults = request.has_default_events() &&
                             (request.exact || std::ranges::none_of(formulas_, is_simulated));
  Selector selector{catalog, Target{.kind = target_kind_of(request)}};
  if (request.adds_to_defaults) selector.add_default_events(false);
  for (const auto& list : request.event_lists) selector.add_events(list);
  for (const auto& group : request.groups) selector.add_groups(group);
  for (const auto& metric : request.metrics) selector.add_metric(metric);
  selector.add_default_metrics();

  const auto add = [&](const Reference& reference) {
    const std::string& name = reference.name;
    if (const auto constant = is_identifier(name) ? machine.constant(name) : std::nullopt) {
      constants_[reference.text()] = *constant;
    } else if (is_default_metric(name)) {
      selector.add_metric(request.metrics.emplace_back(name));
    } else {
      selector.add_operand(name);
      request.event_lists.push_back(name);
    }
  };
  for (const Formula& formula : formulas_) {
    for (const Reference& reference : formula.references()) {
      if (reference.of_baseline && !as_baseline) continue;
      const auto names = names_selected(selector.selection(), reference);
      try {
        if (!find_definition(names, reference.name)) add(reference);
      } catch (const UsageError& error) {
        refuse_condition(formula, error.what(),
                         hint_for_missing(reference.name, names, error.remedy()));
      }
    }
  }
}

Check Conditions::check(const Formula& formula,
                        const std::function<Value(const Reference&)>& value_of,
                        const std::function<std::string(const Reference&)>& unit_of) const {
  std::vector<Value> values;
  std::vector<std::string> details;
  std::optional<Problem> problem;
  for (const Reference& reference : formula.references()) {
    const std::string name = reference.text();
    const Value& value = values.emplace_back(is_constant(reference) ? counted(constants_.at(name))
                                                                    : value_of(reference));
    details.push_back(fmt::format(
        "{} = {}", name, operand_text(value, is_constant(reference) ? "" : unit_of(reference))));
    if (!value.available() && !problem) {
      problem = {fmt::format("{} is unavailable: {}", name, value.problem->cause),
                 value.problem->remedy};
    }
  }
  return {formula.text(),
          problem ? unavailable(*problem)
                  : formula.evaluate([&](std::size_t index) { return values[index]; }),
          join(details, ", ")};
}

std::optional<bool> Conditions::holds_over(
    const Formula& formula, const std::function<Bounds(const Reference&)>& bounds_of) const {
  const auto operand = [&](std::size_t index) {
    const auto constant = constants_.find(formula.operands()[index]);
    return constant == constants_.end() ? bounds_of(formula.references()[index])
                                        : Bounds{constant->second, constant->second};
  };
  return formula.evaluate_over(operand).truth();
}

}  // namespace pm
