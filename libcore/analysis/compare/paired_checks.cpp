#include "analysis/compare/paired_checks.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/statistics.h"
#include "base/text.h"

namespace pm {
namespace {

// With fewer, no two values bound a median or an extreme.
constexpr std::size_t least_runs_to_order = 4;
// The next comparison's ratio will differ from this one's. An interval that is narrower by this
// factor than it must be decides about four times in five.
constexpr double room_to_spare = 1.4;

// An operand, and the interval that its true value lies in.
struct Uncertain {
  Number centre = 0;
  // All numbers, if the runs are too few.
  Bounds bounds;
  std::size_t runs = 0;
  // Zero unless the interval is Student's.
  double alpha = 0;

  // What the interval is likely to be after that many runs.
  [[nodiscard]] Bounds after(std::size_t more) const {
    if (bounds.is_point()) return bounds;
    double factor =
        room_to_spare * std::sqrt(static_cast<double>(runs) / static_cast<double>(more));
    if (alpha > 0) factor *= student_t(more - 1, alpha) / student_t(runs - 1, alpha);
    const auto narrowed = [&](Number end) {
      return bounds.low > 0 ? centre * std::pow(end / centre, factor)
                            : centre + (end - centre) * factor;
    };
    return {narrowed(bounds.low), narrowed(bounds.high)};
  }
};

Uncertain uncertain_mean(std::span<const Number> values, double alpha) {
  const auto [mean, variance] = moments_of(values);
  Uncertain result{.centre = mean, .runs = values.size(), .alpha = alpha};
  if (values.size() < least_rounds_to_judge) return result;
  const double margin = student_t(values.size() - 1, alpha) *
                        std::sqrt(variance / static_cast<double>(values.size()));
  result.bounds = {mean - margin, mean + margin};
  return result;
}

// Whether the values have no noise at all. Small counts can repeat by chance for a few rounds.
bool is_exact(const Compared& item, const Definition& definition) {
  constexpr std::size_t least_steady_rounds = 10;
  const auto is_steady = [](const std::vector<Number>& values) {
    return std::ranges::min(values) == std::ranges::max(values);
  };
  return item.values == item.first_values ||
         (is_steady(item.values) && is_steady(item.first_values) &&
          (definition.is_call_count() || item.values.size() >= least_steady_rounds));
}

// The other command's mean, if the first command's is taken as exact.
Uncertain uncertain_by_differences(const Compared& item) {
  const Number first = item.first_mean.number;
  std::vector<Number> shifted;
  shifted.reserve(item.values.size());
  for (std::size_t i = 0; i < item.values.size(); ++i)
    shifted.push_back(first + (item.values[i] - item.first_values[i]));
  return uncertain_mean(shifted, 1 - item.confidence);
}

class PairedChecker {
 public:
  PairedChecker(const Conditions& conditions, const Formula& formula, const Comparison& comparison,
                const VariantResult& result)
      : conditions_{conditions}, formula_{formula}, comparison_{comparison}, result_{result} {}

  PairedCheck decide() {
    PairedCheck found{
        conditions_.check(formula_, std::bind_front(&PairedChecker::look_up, this),
                          [this](const Reference& each) { return units_[each.text()]; })};
    Check& check = found.check;
    if (!check.held.available()) return found;
    check.detail += ratios_;
    const auto holds = conditions_.holds_over(
        formula_, [this](const Reference& each) { return operands_.at(each.text()).bounds; });
    check.undecided = !holds.has_value() || (!*holds && check.failed());
    check.held.number = holds == true ? 1 : 0;
    if (!check.undecided) return found;

    if (holds.has_value()) {
      check.noise =
          "The means meet the condition, but the typical round does not: a few runs lie far from "
          "the rest. To catch those, put a limit on max().";
    } else if (least_runs_ > 0) {
      found.runs_needed = least_runs_;
      check.noise = fmt::format("The runs are too few to decide. It takes at least {0}: -r {0}.",
                                least_runs_);
    } else if (found.runs_needed = runs_needed(); found.runs_needed) {
      check.noise = fmt::format("The runs are too noisy to decide. About {0} would do: -r {0}.",
                                *found.runs_needed);
    } else {
      check.noise = "The value is so near the limit that no number of runs is likely to decide.";
    }
    return found;
  }

 private:
  // Also keeps the operand's interval and unit.
  Value look_up(const Reference& reference) {
    std::vector<std::string> regions;
    std::vector<Definition> definitions;
    std::vector<std::size_t> positions;
    const VariantResult& side =
        reference.of_baseline ? comparison_.results[result_.variant.first] : result_;
    for (std::size_t i = 0; i < comparison_.subjects.size(); ++i) {
      const auto& [definition, part] = comparison_.subjects[i];
      if (side.measured[i].is_missing) continue;
      regions.push_back(part.region);
      if (part.region != reference.region) continue;
      definitions.push_back(definition);
      positions.push_back(i);
    }
    if (definitions.empty()) return missing_region(reference, regions);
    const auto index = find_definition(definitions, reference.name);
    if (!index) return unavailable({"the runs have no value of that name there"});
    units_[reference.text()] = definitions[*index].unit;
    const Measured& measured = side.measured[positions[*index]];
    if (!measured.mean.available()) return measured.mean;

    const Uncertain& operand = operands_[reference.text()] =
        interval_of(reference, measured, positions[*index]);
    if (std::isinf(operand.bounds.low)) {
      least_runs_ =
          std::max(least_runs_, operand.alpha > 0 ? least_rounds_to_judge : least_runs_to_order);
    }
    return derived(statistic_of(reference.statistic, measured.values), measured.mean,
                   measured.mean);
  }

  Uncertain interval_of(const Reference& reference, const Measured& measured, std::size_t subject) {
    const auto& values = measured.values;
    const bool is_extreme =
        reference.statistic == Statistic::min || reference.statistic == Statistic::max;
    // A fixed limit on an extreme is about these very runs.
    if (is_extreme && !has_counterpart(reference)) {
      const Number extreme = statistic_of(reference.statistic, values);
      return {extreme, {extreme, extreme}};
    }
    if (reference.statistic != Statistic::mean) {
      return {statistic_of(reference.statistic, values),
              order_bounds(reference.statistic, values, comparison_alpha).value_or(Bounds{}),
              values.size()};
    }
    if (!has_counterpart(reference) || !result_.compared[subject].mean.available())
      return uncertain_mean(values, comparison_alpha);
    const Compared& item = result_.compared[subject];
    const Number first = item.first_mean.number;
    if (reference.of_baseline) return {first, {first, first}};
    const auto& [ratio, low, high, significant] = item.ratio;
    if (!ratio || !low || !high || first <= 0 ||
        is_exact(item, comparison_.subjects[subject].definition))
      return uncertain_by_differences(item);
    ratios_ += fmt::format(", ratio {:.5g} to {:.5g}", *low, *high);
    return {first * *ratio, {first * *low, first * *high}, item.values.size(), 1 - item.confidence};
  }

  // A name can be typed in several ways, as in time and elapsed.
  [[nodiscard]] bool has_counterpart(const Reference& reference) const {
    std::vector<Definition> definitions;
    for (const Subject& subject : comparison_.subjects) definitions.push_back(subject.definition);
    return std::ranges::any_of(formula_.references(), [&](const Reference& other) {
      return other.of_baseline != reference.of_baseline && other.region == reference.region &&
             other.statistic == reference.statistic &&
             find_definition(definitions, other.name) ==
                 find_definition(definitions, reference.name);
    });
  }

  [[nodiscard]] std::optional<std::size_t> runs_needed() const {
    // Round numbers, since this is an estimate.
    for (std::size_t power = 1; power < run_limit; power *= 10) {
      for (const std::size_t tenths : {10, 15, 20, 30, 50, 70}) {
        const std::size_t runs = power * tenths / 10;
        const auto bounds = [&](const Reference& each) {
          return operands_.at(each.text()).after(runs);
        };
        if (runs > result_.runs && conditions_.holds_over(formula_, bounds).has_value())
          return runs;
      }
    }
    return std::nullopt;
  }

  const Conditions& conditions_;
  const Formula& formula_;
  const Comparison& comparison_;
  const VariantResult& result_;
  std::map<std::string, Uncertain> operands_;
  // Set if an operand has too few runs for an interval.
  std::size_t least_runs_ = 0;
  std::map<std::string, std::string> units_;
  std::string ratios_;
};

}  // namespace

void check_comparison(const Conditions& conditions, Comparison& comparison) {
  for (const Formula& formula : conditions.formulas()) {
    // In a sweep of one command, a fixed limit concerns the first combination too.
    const bool concerns_all = comparison.plan.commands.size() == 1 &&
                              std::ranges::none_of(formula.references(), &Reference::of_baseline);
    for (VariantResult& result : comparison.results) {
      if (concerns_all ? result.runs > 0 : !result.compared.empty())
        result.checks.push_back(PairedChecker{conditions, formula, comparison, result}.decide());
    }
  }
}

}  // namespace pm
