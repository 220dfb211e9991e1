#include "report/compare/words.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/names.h"
#include "report/table/spread.h"

namespace pm {
namespace {

// With enough decimals that a real difference does not read as 1.000.
std::string ratio_text(double value, const PairedRatio& ratio) {
  if (std::abs(value) >= 1e6) return fmt::format("{:.3g}", value);
  int decimals = 3;
  double distance = ratio.significant ? std::abs(ratio.ratio.value_or(0) - 1) : 1;
  if (value != 0) distance = std::min(distance, std::abs(value));
  for (; distance < 0.005 && decimals < 9; distance *= 10) ++decimals;
  return fmt::format("{:.{}f}", value, decimals);
}

}  // namespace

std::string command_letter(std::size_t command) {
  return command < 26 ? std::string(1, static_cast<char>('A' + command))
                      : fmt::format("#{}", command + 1);
}

std::string variant_words(const ComparisonPlan& plan, const Variant& variant,
                          std::optional<std::size_t> without_parameter) {
  std::vector<std::string> parts;
  if (plan.commands.size() > 1) parts.push_back(command_letter(variant.of_command));
  for (std::size_t i = 0; i < variant.values.size(); ++i) {
    if (i != without_parameter) parts.push_back(plan.parameters[i].name + "=" + variant.values[i]);
  }
  return join(parts, ", ");
}

std::string subject_label(const Subject& subject) {
  return GroupedName{subject.definition.group, definition_label(subject.definition)}.qualified();
}

std::string subject_remarks(const Subject& subject, Footnotes& footnotes) {
  const Definition& definition = subject.definition;
  std::vector<std::string> remarks;
  if (const auto scope = scope_words(definition); !scope.empty())
    remarks.push_back("(" + join(scope, ", ") + ")");
  if (!definition.caveat.empty()) remarks.push_back(footnotes.mark({definition.caveat}));
  return join(remarks, " ");
}

std::vector<Check> checks_of(const Comparison& comparison) {
  std::vector<Check> checks;
  for (const VariantResult& result : comparison.results) {
    for (const PairedCheck& paired : result.checks) {
      Check& check = checks.emplace_back(paired.check);
      if (comparison.results.size() > 2 || comparison.plan.is_sweep())
        check.detail.insert(0, variant_words(comparison.plan, result.variant) + ": ");
    }
  }
  return checks;
}

Row ratio_cells(const PairedRatio& ratio, const Value& mean) {
  const std::string about = mean.status == Status::estimated ? "~" : "";
  return {{ratio.ratio ? about + ratio_text(*ratio.ratio, ratio) : "-"},
          {ratio.low && ratio.high
               ? ratio_text(*ratio.low, ratio) + " to " + ratio_text(*ratio.high, ratio)
               : "-"}};
}

Cell verdict_cell(const Subject& subject, const Compared& item) {
  const auto& ratio = item.ratio.ratio;
  if (item.values.size() < least_rounds_to_judge) return {"too few runs", Style::dim};
  if (item.values == item.first_values) return {"the same", Style::dim};
  const bool steady = std::ranges::min(item.values) == std::ranges::max(item.values) &&
                      std::ranges::min(item.first_values) == std::ranges::max(item.first_values);
  if (!item.ratio.significant) return {steady ? "too few runs" : "within noise", Style::dim};
  const bool more =
      ratio && item.first_mean.number > 0 ? *ratio > 1 : item.mean.number > item.first_mean.number;
  if (!subject.definition.is_elapsed()) return {more ? "higher" : "lower", Style::bold};
  return more ? Cell{"slower", Style::bad} : Cell{"faster", Style::good};
}

}  // namespace pm
