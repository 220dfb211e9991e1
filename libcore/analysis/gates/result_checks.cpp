#include "analysis/gates/result_checks.h"

#include <algorithm>
#include <cmath>

#include "analysis/gates/baseline.h"
#include "analysis/statistics/statistics.h"
#include "base/text.h"

namespace pm {
namespace {

std::optional<std::size_t> region_part(const RecordSet& record_set, const std::string& region) {
  const auto part = std::ranges::find_if(record_set.parts, [&](const Part& each) {
    return each.dimension == Dimension::none && each.region == region;
  });
  if (part == record_set.parts.end()) return std::nullopt;
  return part - record_set.parts.begin();
}

const Record* record_at(const RecordSet& record_set, std::size_t part, std::size_t definition) {
  const auto record = std::ranges::find_if(record_set.records, [&](const Record& each) {
    return each.part == part && each.definition == definition;
  });
  return record == record_set.records.end() ? nullptr : &*record;
}

// As for the mean, nothing happened in a region that a run did not enter.
std::vector<Number> numbers_of_runs(const WholeResult& result, const std::string& region,
                                    std::size_t definition) {
  std::vector<Number> numbers;
  for (const RecordSet& run : result.outcome.runs) {
    const auto part = region_part(run, region);
    const Record* record = part ? record_at(run, *part, definition) : nullptr;
    if (record != nullptr && record->value.available()) numbers.push_back(record->value.number);
    if (!part && result.header.definitions[definition].kind == Definition::Kind::total)
      numbers.push_back(0);
  }
  return numbers;
}

struct NoisyValue {
  Value value;
  // Only from two runs or more.
  const Spread* spread = nullptr;
};

NoisyValue value_in(const WholeResult& result, const Reference& reference, bool of_its_baseline) {
  const auto definition = find_definition(result.header.definitions, reference.name);
  const auto part = region_part(result.totals, reference.region);
  const Record* record =
      definition && part ? record_at(result.totals, *part, *definition) : nullptr;
  if (record == nullptr && result.outcome.cut_off)
    return {unavailable({"the saved timeline is cut off before its totals"})};
  if (!part && !reference.region.empty()) {
    std::vector<std::string> regions;
    for (const Part& each : result.totals.parts) regions.push_back(each.region);
    return {missing_region(reference, regions)};
  }
  if (record == nullptr) {
    return {unavailable({reference.region.empty() ? "the result has no total of that name"
                                                  : "the region has no value of that name"})};
  }
  if (of_its_baseline && reference.statistic != Statistic::mean) {
    return {unavailable(
        {"the result has only the means of its baseline", "give the file with --baseline"})};
  }
  if (of_its_baseline)
    return {record->baseline ? *record->baseline : unavailable({"the baseline has no value"})};
  if (record->warning != nullptr)
    return {unavailable({fmt::format("it is {}, so not to be trusted", record->warning->text)})};

  NoisyValue found{record->value};
  if (record->spread && record->spread->stddev && record->spread->ci95)
    found.spread = record->spread.get();
  if (reference.statistic == Statistic::mean || found.spread == nullptr) return found;
  const auto numbers = numbers_of_runs(result, reference.region, *definition);
  if (numbers.empty()) return {unavailable({"the result has the mean of its runs, but not each"})};
  found.value.number = statistic_of(reference.statistic, numbers);
  return found;
}

class ResultChecker {
 public:
  ResultChecker(const Conditions& conditions, const WholeResult& result,
                const WholeResult* baseline)
      : conditions_{conditions}, result_{result}, baseline_{baseline} {}

  [[nodiscard]] Check check(const Formula& formula) const {
    Check check = conditions_.check(
        formula, [this](const Reference& each) { return find(each).value; },
        std::bind_front(&ResultChecker::unit_of, this));
    if (check.held.available()) check.noise = doubt(formula);
    return check;
  }

 private:
  [[nodiscard]] NoisyValue find(const Reference& reference) const {
    if (reference.of_baseline && baseline_ != nullptr)
      return value_in(*baseline_, reference, false);
    return value_in(result_, reference, reference.of_baseline);
  }

  [[nodiscard]] double noise_in(const Reference& reference) const {
    return noise_of(find(reference).spread, find(reference.counterpart()).spread);
  }

  [[nodiscard]] std::string unit_of(const Reference& reference) const {
    const auto& definitions =
        (reference.of_baseline && baseline_ != nullptr ? *baseline_ : result_).header.definitions;
    const auto index = find_definition(definitions, reference.name);
    return index ? definitions[*index].unit : "";
  }

  [[nodiscard]] std::string doubt(const Formula& formula) const {
    for (const Reference& earlier : formula.references()) {
      const Reference own = earlier.counterpart();
      const Value now = find(own).value;
      if (!earlier.of_baseline || !now.available()) continue;
      const auto base = static_cast<double>(find(earlier).value.number);
      const double change = static_cast<double>(now.number) - base;
      const double noise = std::hypot(noise_in(own), noise_in(earlier));
      if (change == 0 || base == 0 || std::abs(change) > noise) continue;
      return fmt::format("The change of {}, {:+.3g} %, is within the noise of ± {:.3g} %.",
                         own.text(), 100 * change / std::abs(base), 100 * noise / std::abs(base));
    }
    const auto around = [this](const Reference& reference) {
      const Number number = find(reference).value.number;
      return Bounds{number - noise_in(reference), number + noise_in(reference)};
    };
    if (conditions_.holds_over(formula, around).has_value()) return {};
    return "The limit is within the noise, so another measurement may decide otherwise.";
  }

  const Conditions& conditions_;
  const WholeResult& result_;
  const WholeResult* baseline_;
};

}  // namespace

void require_names_in(const Conditions& conditions, const Header& header) {
  for (const Formula& formula : conditions.formulas()) {
    for (const Reference& reference : formula.references()) {
      const std::string& name = reference.name;
      if (reference.of_baseline || find_definition(header.definitions, name)) continue;
      refuse_condition(formula, fmt::format("the saved result has no '{}'", name),
                       hint_for_missing(name, header.definitions, "measure again, with that name"));
    }
  }
}

bool needs_runs_of_baseline(const Conditions& conditions) {
  return std::ranges::any_of(conditions.formulas(), [](const Formula& formula) {
    return std::ranges::any_of(formula.references(), [](const Reference& reference) {
      return reference.of_baseline && reference.statistic != Statistic::mean;
    });
  });
}

void require_baseline(const Conditions& conditions, const WholeResult* baseline) {
  for (const Formula& formula : conditions.formulas()) {
    for (const Reference& reference : formula.references()) {
      if (!reference.of_baseline) continue;
      if (baseline == nullptr)
        refuse_condition(formula, "there is no baseline", "give one with --baseline FILE");
      const auto& definitions = baseline->header.definitions;
      if (!find_definition(definitions, reference.name)) {
        refuse_condition(formula, fmt::format("the baseline has no '{}'", reference.name),
                         hint_for_missing(reference.name, definitions,
                                          "measure the baseline again, with that name"));
      }
      if (const Value value = value_in(*baseline, reference, false).value; !value.available()) {
        refuse_condition(formula,
                         fmt::format("{} is unavailable in the baseline: {}",
                                     reference.counterpart().text(), value.problem->cause),
                         "measure the baseline again, where it can be counted");
      }
    }
  }
}

std::vector<Check> check_result(const Conditions& conditions, const WholeResult& result,
                                const WholeResult* baseline) {
  const ResultChecker checker{conditions, result, baseline};
  std::vector<Check> checks;
  for (const Formula& formula : conditions.formulas()) checks.push_back(checker.check(formula));
  return checks;
}

}  // namespace pm
