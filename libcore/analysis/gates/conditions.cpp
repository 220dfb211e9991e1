#include "analysis/gates/conditions.h"

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "metrics/selector.h"
#include "pm/error.h"

namespace pm {
namespace {

[[noreturn]] void refuse_condition(const std::string& text, const std::string& why,
                                   const std::string& remedy) {
  throw UsageError{fmt::format("in --fail-if '{:.200}': {}", text, why), remedy};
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

TargetKind target_kind_of(const Request& request) {
  if (!request.pids.empty()) return TargetKind::process;
  if (request.cgroup) return TargetKind::cgroup;
  return request.all_cpus || request.cpus ? TargetKind::cpus : TargetKind::command;
}

// The names that a result would have.
std::vector<Definition> names_selected(const Selection& selection) {
  std::vector<Definition> names{{.name = "elapsed"}};
  for (const Event& event : selection.events) names.push_back({.name = event.name});
  for (const Metric& metric : selection.metrics)
    names.push_back({.name = metric.name, .group = metric.group});
  return names;
}

Value total_named(const WholeResult& result, const std::string& name, bool of_its_baseline) {
  const auto definition = find_definition(result.header.definitions, name);
  const Record* record = definition ? result.totals.total_of(*definition) : nullptr;
  if (record == nullptr) {
    return unavailable({result.outcome.cut_off ? "the saved timeline is cut off before its totals"
                                               : "the result has no total of that name"});
  }
  if (of_its_baseline) return record->baseline.value_or(unavailable({"the baseline has no value"}));
  if (record->warning == nullptr) return record->value;
  return unavailable({fmt::format("it is {}, so not to be trusted", record->warning->text)});
}

std::string operand_text(const Value& value) {
  if (!value.available()) return "unavailable";
  const auto number = static_cast<double>(value.number);
  return (value.status == Status::estimated ? "~" : "") +
         (std::abs(number) >= 1e6 && std::abs(number) < 1e20 ? fmt::format("{:.0f}", number)
                                                             : fmt::format("{:.6g}", number));
}

}  // namespace

Conditions::Conditions(const std::vector<std::string>& texts) {
  for (const auto& text : texts) {
    try {
      formulas_.emplace_back(text, Formula::Use::condition);
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("in --fail-if: {}", error.what()), error.remedy()};
    }
  }
}

void Conditions::extend(Request& request, Machine& machine) {
  if (empty()) return;
  check_request(request);
  Catalog catalog{machine};
  const TargetKind kind = target_kind_of(request);
  request.adds_to_defaults = request.has_default_events();
  Selector selector{catalog, Target{.kind = kind}};
  if (request.adds_to_defaults) selector.add_default_events(false);
  for (const auto& list : request.event_lists) selector.add_events(list);
  for (const auto& group : request.groups) selector.add_groups(group);
  for (const auto& metric : request.metrics) selector.add_metric(metric);
  selector.add_default_metrics();

  const auto add = [&](const std::string& name) {
    const auto constant = is_identifier(name) ? machine.constant(name) : std::nullopt;
    if (constant) {
      constants_[name] = *constant;
    } else if (is_default_metric(name)) {
      selector.add_metric(request.metrics.emplace_back(name));
    } else {
      selector.add_operand(name);
      request.event_lists.push_back(name);
    }
  };
  for (const Formula& formula : formulas_) {
    for (const auto& name : formula.operands()) {
      try {
        if (!baseline_argument(name) &&
            !find_definition(names_selected(selector.selection()), name))
          add(name);
      } catch (const UsageError& error) {
        refuse_condition(
            formula.text(), error.what(),
            hint_for_missing(name, names_selected(selector.selection()), error.remedy()));
      }
    }
  }
}

void Conditions::require_names_in(const Header& header) const {
  for (const Formula& formula : formulas_) {
    for (const auto& name : formula.operands()) {
      if (baseline_argument(name) || find_definition(header.definitions, name)) continue;
      refuse_condition(formula.text(), fmt::format("the saved result has no '{}'", name),
                       hint_for_missing(name, header.definitions, "measure again, with that name"));
    }
  }
}

void Conditions::require_baseline(const WholeResult* baseline) const {
  for (const Formula& formula : formulas_) {
    for (const auto& operand : formula.operands()) {
      const auto name = baseline_argument(operand);
      if (!name) continue;
      if (baseline == nullptr)
        refuse_condition(formula.text(), "there is no baseline", "give one with --baseline FILE");
      const auto& definitions = baseline->header.definitions;
      if (!find_definition(definitions, *name)) {
        refuse_condition(
            formula.text(), fmt::format("the baseline has no '{}'", *name),
            hint_for_missing(*name, definitions, "measure the baseline again, with that name"));
      }
      if (const Value value = total_named(*baseline, *name, false); !value.available()) {
        refuse_condition(
            formula.text(),
            fmt::format("{} is unavailable in the baseline: {}", *name, value.problem->cause),
            "measure the baseline again, where it can be counted");
      }
    }
  }
}

Value Conditions::value_of(const std::string& operand, const WholeResult& result,
                           const WholeResult* baseline) const {
  if (const auto constant = constants_.find(operand); constant != constants_.end())
    return counted(constant->second);
  const auto name = baseline_argument(operand);
  if (!name) return total_named(result, operand, false);
  return baseline == nullptr ? total_named(result, *name, true)
                             : total_named(*baseline, *name, false);
}

std::vector<Check> Conditions::check(const WholeResult& result, const WholeResult* baseline) const {
  std::vector<Check> checks;
  for (const Formula& formula : formulas_) {
    std::vector<Value> values;
    std::vector<std::string> details;
    std::optional<Problem> problem;
    for (const auto& name : formula.operands()) {
      const Value& value = values.emplace_back(value_of(name, result, baseline));
      details.push_back(fmt::format("{} = {}", name, operand_text(value)));
      if (!value.available() && !problem) {
        problem = {fmt::format("{} is unavailable: {}", name, value.problem->cause),
                   value.problem->remedy};
      }
    }
    checks.push_back({formula.text(),
                      problem ? unavailable(*problem)
                              : formula.evaluate([&](std::size_t index) { return values[index]; }),
                      join(details, ", ")});
  }
  return checks;
}

}  // namespace pm
