#include "analysis/compare/comparison.h"

#include <algorithm>

#include "analysis/statistics/statistics.h"
#include "base/text.h"

namespace pm {
namespace {

// By run.
using RunValues = std::vector<Value>;

double resolution_of(const Definition& definition) {
  // The kernel adds pages to a process's size in batches, and accounts its times in ticks.
  if (definition.kind == Definition::Kind::level && definition.unit == "B") return 128 << 10;
  if (definition.unit == "s" && definition.traits().counts_in_ticks) return 1e-3;
  return definition.is_count ? 1 : 0;
}

Compared paired(const RunValues& first, const RunValues& other, const Value& missing) {
  const std::size_t rounds = std::min(first.size(), other.size());
  Compared item{.first_mean = missing, .mean = missing};
  Value quality;
  for (std::size_t round = 0; round < rounds; ++round) {
    const Value both = derived(0, other[round], first[round]);
    item.first_mean = item.mean = both;
    if (!both.available()) continue;
    quality = derived(0, quality, both);
    item.first_values.push_back(first[round].number);
    item.values.push_back(other[round].number);
  }
  item.is_one_sided = item.values.empty() && item.mean.problem == missing.problem;
  if (item.values.empty()) return item;
  if (item.values.size() < rounds) {
    quality.status = Status::estimated;
    quality.coverage *= static_cast<double>(item.values.size()) / static_cast<double>(rounds);
  }
  item.first_mean = derived(moments_of(item.first_values).mean, quality, quality);
  item.mean = derived(moments_of(item.values).mean, quality, quality);
  return item;
}

Measured measured_in(const RunValues& runs, const Value& missing) {
  Compared alone = paired(runs, runs, missing);
  Measured measured{std::move(alone.values), alone.mean, {}, alone.is_one_sided};
  if (!measured.values.empty()) measured.spread = spread_of(measured.values);
  return measured;
}

// Bonferroni's rule, with half of the risk for elapsed, so that more events do not blunt it. The
// other totals, the regions' times and their other values share the rest alike.
void judge(Comparison& comparison) {
  const auto for_each_available = [&](const auto& take) {
    for (VariantResult& result : comparison.results) {
      for (std::size_t i = 0; i < result.compared.size(); ++i) {
        if (result.compared[i].mean.available()) take(result.compared[i], comparison.subjects[i]);
      }
    }
  };
  const auto family_of = [](const Subject& subject) {
    return std::pair{subject.part.is_all(), subject.definition.is_elapsed()};
  };
  std::map<std::pair<bool, bool>, double> sizes;
  for_each_available([&](Compared&, const Subject& subject) { ++sizes[family_of(subject)]; });
  const double others = static_cast<double>(sizes.size()) - 1;
  for_each_available([&](Compared& item, const Subject& subject) {
    const bool is_time = subject.part.is_all() && subject.definition.is_elapsed();
    const double share = others == 0 ? 1 : is_time ? 0.5 : 0.5 / others;
    const double alpha = comparison_alpha * share / sizes[family_of(subject)];
    item.confidence = 1 - alpha;
    item.ratio =
        paired_ratio(item.first_values, item.values, alpha, resolution_of(subject.definition));
  });
}

void add_speedups(Comparison& comparison, const Samples& samples) {
  const auto& parameters = comparison.plan.parameters;
  const auto parameter = std::ranges::find_if(
      parameters, [](const Parameter& each) { return each.numbers().size() > 1; });
  if (parameter == parameters.end()) return;
  const std::size_t axis = comparison.axis.emplace(parameter - parameters.begin());
  const auto numbers = parameter->numbers();
  const auto least = std::ranges::min_element(numbers);

  auto& results = comparison.results;
  for (std::size_t index = 0; index < results.size(); ++index) {
    Variant wanted = results[index].variant;
    const double number = parse_finite(wanted.values[axis]).value_or(0);
    wanted.values[axis] = parameter->values[least - numbers.begin()];
    const auto base = std::ranges::find_if(results, [&](const VariantResult& each) {
      return each.variant.of_command == wanted.of_command && each.variant.values == wanted.values;
    });
    const auto own_values = samples.values_of(index);
    const auto base_values = samples.values_of(base - results.begin());
    for (std::size_t i = 0; i < comparison.subjects.size(); ++i) {
      if (!comparison.subjects[i].definition.is_elapsed()) continue;
      const Compared times = paired(own_values[i], base_values[i], samples.missing);
      if (times.values.empty()) continue;
      Measured& measured = results[index].measured[i];
      measured.speedup = &*base == &results[index]
                             ? PairedRatio{1}
                             : paired_ratio(times.first_values, times.values, 0.05, 0);
      if (*least > 0 && measured.speedup->ratio)
        measured.efficiency = *measured.speedup->ratio * *least / number;
    }
  }
}

void add_comparison_notes(Comparison& comparison) {
  Notes& notes = comparison.notes;
  const RoundsOutcome& outcome = comparison.outcome;
  if (outcome.interrupted)
    notes.emplace_back(
        "A signal ended the comparison early. The runs that were complete are kept.");
  if (comparison.runs().first < least_rounds_to_judge) {
    notes.emplace_back(fmt::format("It takes {} runs of each command to judge a difference.",
                                   least_rounds_to_judge));
  }
  if (outcome.batches > 1) {
    notes.emplace_back(
        "Values with another --setup or --cleanup ran at another time, so the intervals between "
        "them do not allow for a drift of the machine.");
  }
}

}  // namespace

std::pair<std::size_t, std::size_t> Comparison::runs() const {
  std::size_t least = 0;
  std::size_t most = 0;
  for (const VariantResult& result : results) {
    if (result.runs > 0 && (least == 0 || result.runs < least)) least = result.runs;
    most = std::max(most, result.runs);
  }
  return {least, most};
}

bool Comparison::is_worth_a_report() const {
  return std::ranges::any_of(results, [this](const VariantResult& result) {
    return plan.is_sweep() ? result.runs > 0 : !result.compared.empty();
  });
}

Comparison compare_trials(const ComparisonPlan& plan, const std::vector<Variant>& variants,
                          const TrialRunner& runner, const RunProgress& progress) {
  Samples samples{variants.size(), plan.needed_names};
  Comparison comparison{.plan = plan,
                        .outcome = run_rounds(plan, variants, runner, progress, samples)};
  comparison.machine = samples.machine;
  comparison.subjects = samples.subjects();
  comparison.notes = samples.notes;
  for (std::size_t index = 0; index < variants.size(); ++index) {
    VariantResult result{variants[index], samples.runs_of(index)};
    const std::size_t first = result.variant.first;
    const bool is_compared = first != index && result.runs > 0 && samples.runs_of(first) > 0;
    const auto values = samples.values_of(index);
    const auto first_values = samples.values_of(first);
    for (std::size_t i = 0; i < values.size(); ++i) {
      result.measured.push_back(measured_in(values[i], samples.missing));
      if (is_compared)
        result.compared.push_back(paired(first_values[i], values[i], samples.missing));
    }
    comparison.results.push_back(std::move(result));
  }
  judge(comparison);
  add_speedups(comparison, samples);
  add_comparison_notes(comparison);
  return comparison;
}

}  // namespace pm
