// A comparison as JSON or CSV.
#include <algorithm>

#include "analysis/statistics/statistics.h"
#include "report/compare/report.h"
#include "report/data/json.h"
#include "report/data/stat_fields.h"

namespace pm {
namespace {

FieldValue mean_field(const Value& mean, const Definition& definition) {
  return mean.available() ? number_field(mean.number, definition) : nullptr;
}

Fields quality_fields(const Subject& subject, const Value& mean) {
  const Definition& definition = subject.definition;
  return {{"unit", unless_empty(definition.unit)},
          {"status", std::string{status_names.at(static_cast<std::size_t>(mean.status))}},
          {"coverage", coverage_field(mean)},
          {"user_only", only_if(definition.user_only)},
          {"reason", mean.available() ? FieldValue{} : mean.problem->text()},
          {"region", unless_empty(subject.part.region)},
          {"whole_process", only_if(subject.part.whole_process)},
          {"simulated", only_if(definition.simulated)}};
}

Fields compared_fields(const Variant& variant, const Variant& first, const Subject& subject,
                       const Compared& item) {
  const Definition& definition = subject.definition;
  Fields fields{{"name", definition.name},
                {"group", unless_empty(definition.group)},
                {"command", variant.command},
                {"ratio", number_or_null(item.ratio.ratio)},
                {"ratio_low", number_or_null(item.ratio.low)},
                {"ratio_high", number_or_null(item.ratio.high)},
                {"significant", item.ratio.significant},
                {"confidence", item.mean.available() ? FieldValue{item.confidence} : FieldValue{}},
                {"runs", std::uint64_t{item.values.size()}},
                {"mean", mean_field(item.mean, definition)},
                {"first_mean", mean_field(item.first_mean, definition)}};
  std::ranges::move(quality_fields(subject, item.mean), std::back_inserter(fields));
  fields.insert(fields.end(), {{"label", variant.label}, {"first_command", first.command}});
  return fields;
}

Fields measured_fields(const Variant& variant, const Subject& subject, const Measured& item) {
  const Definition& definition = subject.definition;
  const auto statistic = [&](Statistic which) {
    return item.values.empty() ? nullptr
                               : number_field(statistic_of(which, item.values), definition);
  };
  const Spread spread = item.spread.value_or(Spread{});
  const PairedRatio speedup = item.speedup.value_or(PairedRatio{});
  const auto if_scaled = [&](std::optional<double> number) {
    return item.speedup ? number_or_null(number) : FieldValue{};
  };
  Fields fields{{"name", definition.name},
                {"group", unless_empty(definition.group)},
                {"command", variant.command},
                {"label", variant.label},
                {"runs", std::uint64_t{item.values.size()}},
                {"mean", mean_field(item.mean, definition)},
                {"ci95", number_or_null(spread.ci95)},
                {"stddev", number_or_null(spread.stddev)},
                {"median", statistic(Statistic::median)},
                {"min", statistic(Statistic::min)},
                {"max", statistic(Statistic::max)},
                {"speedup", if_scaled(speedup.ratio)},
                {"speedup_low", if_scaled(speedup.low)},
                {"speedup_high", if_scaled(speedup.high)},
                {"efficiency", if_scaled(item.efficiency)}};
  std::ranges::move(quality_fields(subject, item.mean), std::back_inserter(fields));
  return fields;
}

Json numbers_json(const std::vector<Number>& numbers, const Definition& definition) {
  Json list = Json::array();
  for (const Number number : numbers)
    list.push_back(json_object({{"value", number_field(number, definition)}})["value"]);
  return list;
}

void add_variant_json(const Comparison& comparison, const VariantResult& result, Json& json) {
  const Variant& variant = result.variant;
  Json parameters = Json::object();
  for (std::size_t i = 0; i < variant.values.size(); ++i)
    parameters[comparison.plan.parameters[i].name] = variant.values[i];
  const auto add = [&](const char* list, const Fields& fields) -> Json& {
    Json& entry = json[list].emplace_back(json_object(fields));
    entry["parameters"] = parameters;
    return entry;
  };
  for (std::size_t i = 0; i < comparison.subjects.size(); ++i) {
    // The totals have lists of their own, so that a name stands there once for each command.
    const Subject& subject = comparison.subjects[i];
    if (const Measured& item = result.measured[i]; !item.is_missing) {
      add(subject.part.is_all() ? "results" : "region_results",
          measured_fields(variant, subject, item))["values"] =
          numbers_json(item.values, subject.definition);
    }
    if (result.compared.empty()) continue;
    const Compared& item = result.compared[i];
    Json& entry =
        add(subject.part.is_all() ? "comparisons" : "regions",
            compared_fields(variant, comparison.results[variant.first].variant, subject, item));
    entry["values"] = numbers_json(item.values, subject.definition);
    entry["first_values"] = numbers_json(item.first_values, subject.definition);
  }
  for (const auto& [check, runs_needed] : result.checks) {
    Fields fields = check_fields(check);
    fields.insert(fields.end(),
                  {{"decided", check.held.available() && !check.undecided},
                   {"runs_needed", runs_needed ? std::uint64_t{*runs_needed} : FieldValue{}},
                   {"command", variant.command},
                   {"label", variant.label}});
    add("conditions", fields);
  }
}

// A row for each variant and subject, with its ratio if it has one.
std::string sweep_csv(const Comparison& comparison) {
  std::vector<std::string> columns;
  for (const Parameter& parameter : comparison.plan.parameters)
    columns.push_back("parameter_" + parameter.name);
  std::string text;
  for (const VariantResult& result : comparison.results) {
    for (std::size_t i = 0; i < comparison.subjects.size(); ++i) {
      if (result.measured[i].is_missing) continue;
      Fields fields = measured_fields(result.variant, comparison.subjects[i], result.measured[i]);
      const PairedRatio ratio = result.compared.empty() ? PairedRatio{} : result.compared[i].ratio;
      fields.insert(fields.end(), {{"ratio", number_or_null(ratio.ratio)},
                                   {"ratio_low", number_or_null(ratio.low)},
                                   {"ratio_high", number_or_null(ratio.high)},
                                   {"significant", ratio.significant}});
      for (std::size_t column = 0; column < columns.size(); ++column)
        fields.push_back({columns[column], result.variant.values[column]});
      text += (text.empty() ? csv_header(fields) : "") + csv_line(fields);
    }
  }
  return text;
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  std::vector<std::string> commands;
  commands.reserve(comparison.results.size());
  for (const VariantResult& result : comparison.results) commands.push_back(result.variant.command);
  const auto& axis = comparison.axis;
  Json json = json_object(
      {{"schema", std::string{"pm.compare/1"}},
       {"commands", commands},
       {"runs", std::uint64_t{comparison.runs().first}},
       {"warmup", std::uint64_t{comparison.outcome.warmup_runs}},
       {"interrupted", only_if(comparison.outcome.interrupted)},
       {"speedup_by", axis ? FieldValue{comparison.plan.parameters[*axis].name} : FieldValue{}},
       {"notes", texts_of(comparison.notes)}});
  json["machine"] = json_object(machine_fields(comparison.machine));
  json["comparisons"] = Json::array();
  for (const VariantResult& result : comparison.results) add_variant_json(comparison, result, json);
  for (const RunFailure& failure : comparison.outcome.failures) {
    json["failures"].push_back(json_object(
        {{"command", failure.command},
         {"hook", unless_empty(failure.hook)},
         {"exit_code", failure.exit_code ? FieldValue{std::int64_t{*failure.exit_code}} : nullptr},
         {"reason", failure.problem.cause},
         {"stderr", failure.error_output}}));
  }
  return json_text(json, 2) + "\n";
}

std::string comparison_csv(const Comparison& comparison) {
  if (comparison.plan.is_sweep()) return sweep_csv(comparison);
  std::string text = csv_header(compared_fields({}, {}, {}, {}));
  for (const VariantResult& result : comparison.results) {
    for (std::size_t i = 0; i < result.compared.size(); ++i) {
      text += csv_line(compared_fields(result.variant, comparison.results[0].variant,
                                       comparison.subjects[i], result.compared[i]));
    }
  }
  return text;
}

}  // namespace pm
