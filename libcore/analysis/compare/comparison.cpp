#include "analysis/compare/comparison.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "analysis/statistics/statistics.h"
#include "base/text.h"
#include "counting/records.h"
#include "model/copy_names.h"
#include "model/record_grid.h"
#include "model/record_store.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr std::size_t most_pilot_rounds = 5;
constexpr double pilot_budget_s = 1;
constexpr double budget_per_command_s = 3;
constexpr double least_automatic_rounds = 10;
constexpr double most_automatic_rounds = 500;
constexpr double wanted_precision = 0.01;

double resolution_of(const Definition& definition) {
  // The kernel adds pages to a process's size in batches, and accounts its times in ticks.
  if (definition.kind == Definition::Kind::level && definition.unit == "B") return 128 << 10;
  if (definition.unit == "s" && definition.traits().counts_in_ticks) return 1e-3;
  return definition.is_count ? 1 : 0;
}

// The events and quantities that the metrics are made of, as far as they can be counted here.
void add_operands(const Header& header, std::vector<std::size_t>& wanted) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Definition& user = header.definitions[wanted[i]];
    if (user.is_count || is_alias(header, user)) continue;
    for (const std::size_t operand : user.operands) {
      const Definition& own = header.definitions[operand];
      const bool is_listed = std::ranges::count(wanted, operand) > 0;
      if (!is_listed && !own.never_available && !is_copy_name(own.name)) wanted.push_back(operand);
    }
  }
}

class Comparer {
 public:
  Comparer(const ComparisonPlan& plan, const TrialRunner& run, const RunProgress& progress)
      : plan_{plan},
        run_{run},
        progress_{progress},
        random_{plan.seed},
        stores_(plan.commands.size()) {
    comparison_.commands = plan.commands;
  }

  Comparison compare() {
    const std::size_t rounds = warm_up();
    while (comparison_.runs < rounds && !comparison_.interrupted) {
      progress_("round", comparison_.runs, rounds);
      const auto trials = run_round(rounds - comparison_.runs);
      if (!trials.empty()) ++comparison_.runs;
      for (std::size_t command = 0; command < trials.size(); ++command)
        keep(command, trials[command].result);
    }
    progress_("", rounds, rounds);
    if (comparison_.runs == 0) throw Error{"a signal ended the comparison before its first round"};
    Notes& notes = comparison_.notes;
    if (comparison_.interrupted) {
      notes.emplace_back(fmt::format("A signal ended the comparison after {} of {} rounds.",
                                     comparison_.runs, rounds));
    }
    if (comparison_.runs < least_rounds_to_judge) {
      notes.emplace_back(fmt::format("It takes {} runs of each command to judge a difference.",
                                     least_rounds_to_judge));
    }
    pair_up();
    judge();
    return std::move(comparison_);
  }

 private:
  // Each order comes with its reverse, in some other round. Otherwise a few rounds can all have the
  // same order by chance, and a steady drift then looks like a steady difference.
  std::vector<std::size_t> next_order(std::size_t rounds_left) {
    constexpr std::size_t most_planned = 64;
    if (orders_.empty()) {
      std::vector<std::size_t> order(plan_.commands.size());
      std::iota(order.begin(), order.end(), 0);
      for (std::size_t i = 0; i < std::min(rounds_left, most_planned); ++i) {
        if (i % 2 == 0) std::shuffle(order.begin(), order.end(), random_);
        std::ranges::reverse(order);
        orders_.push_back(order);
      }
      std::shuffle(orders_.begin(), orders_.end(), random_);
    }
    auto order = std::move(orders_.back());
    orders_.pop_back();
    return order;
  }

  // By command. Empty if it was interrupted.
  std::vector<Trial> run_round(std::size_t rounds_left) {
    const auto order = next_order(rounds_left);
    std::vector<Trial> trials(order.size());
    for (const std::size_t command : order) {
      auto trial = run_(command);
      comparison_.interrupted = !trial;
      if (!trial) return {};
      trials[command] = std::move(*trial);
    }
    return trials;
  }

  // Gives the number of rounds to come. The runs that choose it are not used for anything else:
  // to stop when the result looks clear would call equal commands different too often.
  std::size_t warm_up() {
    const bool automatic = !plan_.runs;
    const std::size_t most = plan_.warmup.value_or(automatic ? most_pilot_rounds : 0);
    std::size_t& done = comparison_.warmup_runs;
    std::vector<std::vector<Number>> times(plan_.commands.size());
    double cost_s = 0;
    while (done < most && (plan_.warmup || cost_s < pilot_budget_s)) {
      progress_("warm-up", done, most);
      const auto trials = run_round(1);
      if (trials.empty()) break;
      ++done;
      for (std::size_t command = 0; command < trials.size(); ++command) {
        times[command].push_back(std::max(trials[command].result.totals.number_of(0), 1e-9L));
        cost_s += trials[command].cost_s;
      }
    }
    if (!automatic) return *plan_.runs;
    if (done == 0) return static_cast<std::size_t>(least_automatic_rounds);

    const double affordable =
        budget_per_command_s * static_cast<double>(times.size() * done) / cost_s;
    double noise = done < least_rounds_to_judge ? 1 : 0;
    for (const auto& other : times) noise = std::max(noise, relative_noise(times[0], other));
    // Three standard errors, since a few rounds can understate the noise.
    const double needed = 9 * noise * noise / (wanted_precision * wanted_precision);
    return static_cast<std::size_t>(
        std::clamp(std::min(needed, affordable), least_automatic_rounds, most_automatic_rounds));
  }

  void keep(std::size_t command, const WholeResult& result) {
    const Header& header = result.header;
    comparison_.machine = header.machine;
    const auto keys = keys_of(header.definitions);
    const RecordGrid grid{result.totals};
    const auto store = [&](std::size_t subject, const Record& record) {
      const Value value = record.warning == nullptr
                              ? record.value
                              : unavailable({fmt::format("it is {}", record.warning->text)});
      stores_[command].add({.run = comparison_.runs}, {subject, 0, value});
    };
    std::vector<std::size_t> wanted{0};
    wanted.insert(wanted.end(), header.shown.begin(), header.shown.end());
    add_operands(header, wanted);
    for (const std::size_t index : wanted) {
      const auto [entry, added] = positions_.try_emplace({keys[index], Part{}}, subjects_.size());
      if (added) subjects_.push_back({header.definitions[index]});
      if (const Record* record = grid[0][index]) store(entry->second, *record);
    }
    // A region's time, its calls, and what the user asked for.
    std::vector<std::size_t> of_regions{0};
    const auto calls = std::ranges::find_if(header.definitions, &Definition::is_call_count);
    of_regions.push_back(calls - header.definitions.begin());
    of_regions.insert(of_regions.end(), header.shown.begin(), header.shown.end());
    for (std::size_t part = 1; part < grid.size(); ++part) {
      // A region of one thread is not compared with one of a whole process.
      const Part own{.region = result.totals.parts[part].region,
                     .whole_process = result.totals.parts[part].whole_process};
      for (const std::size_t index : of_regions) {
        const Record* record = own.region.empty() ? nullptr : grid[part][index];
        if (record == nullptr) continue;
        const auto [entry, added] = positions_.try_emplace({keys[index], own}, subjects_.size());
        if (added) subjects_.push_back({header.definitions[index], own});
        store(entry->second, *record);
      }
    }
    for (const auto& note : result.outcome.notes) {
      if (std::ranges::count(comparison_.notes, note) == 0) comparison_.notes.emplace_back(note);
    }
  }

  // By subject, and then by round.
  [[nodiscard]] std::vector<std::vector<Value>> values_of(std::size_t command) const {
    std::vector values(subjects_.size(), std::vector(comparison_.runs, missing_));
    stores_[command].for_each({}, [&](RecordSet&& run) {
      for (const Record& record : run.records)
        values[record.definition][*run.run - 1] = record.value;
    });
    return values;
  }

  static Compared paired(const std::vector<Value>& first, const std::vector<Value>& other) {
    Compared item;
    Value quality;
    for (std::size_t round = 0; round < first.size(); ++round) {
      const Value both = derived(0, other[round], first[round]);
      item.first_mean = item.mean = both;
      if (!both.available()) continue;
      quality = derived(0, quality, both);
      item.first_values.push_back(first[round].number);
      item.values.push_back(other[round].number);
    }
    if (item.values.empty()) return item;
    if (item.values.size() < first.size()) {
      quality.status = Status::estimated;
      quality.coverage *=
          static_cast<double>(item.values.size()) / static_cast<double>(first.size());
    }
    item.first_mean = derived(moments_of(item.first_values).mean, quality, quality);
    item.mean = derived(moments_of(item.values).mean, quality, quality);
    return item;
  }

  void pair_up() {
    // A region's values stand together, also those that only a later run had.
    std::map<Part, std::size_t> appeared{{Part{}, 0}};
    for (const Subject& subject : subjects_) appeared.try_emplace(subject.part, appeared.size());
    std::vector<std::size_t> order(subjects_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return appeared[subjects_[i].part]; });

    const auto first = values_of(0);
    for (std::size_t command = 1; command < stores_.size(); ++command) {
      const auto other = values_of(command);
      for (const std::size_t i : order) {
        Compared& item = comparison_.items.emplace_back(paired(first[i], other[i]));
        item.command = command;
        item.is_one_sided = item.mean.problem == missing_.problem;
        item.definition = subjects_[i].definition;
        item.part = subjects_[i].part;
      }
    }
  }

  // Bonferroni's rule, with half of the risk for elapsed, so that more events do not blunt it. The
  // other totals, the regions' times and their other values share the rest alike.
  void judge() {
    const auto family_of = [](const Compared& item) {
      return std::pair{item.part.is_all(), item.definition.is_elapsed()};
    };
    std::map<std::pair<bool, bool>, double> sizes;
    for (const Compared& item : comparison_.items) {
      if (item.mean.available()) ++sizes[family_of(item)];
    }
    const double others = static_cast<double>(sizes.size()) - 1;
    for (Compared& item : comparison_.items) {
      if (!item.mean.available()) continue;
      const bool is_time = item.part.is_all() && item.definition.is_elapsed();
      const double share = others == 0 ? 1 : is_time ? 0.5 : 0.5 / others;
      const double alpha = comparison_alpha * share / sizes[family_of(item)];
      item.confidence = 1 - alpha;
      item.ratio =
          paired_ratio(item.first_values, item.values, alpha, resolution_of(item.definition));
    }
  }

  const ComparisonPlan& plan_;
  const TrialRunner& run_;
  const RunProgress& progress_;
  std::mt19937_64 random_;
  std::vector<std::vector<std::size_t>> orders_;
  Comparison comparison_;
  Value missing_ = unavailable({"not every command has it"});
  // What is compared: a name, in total or in a region.
  struct Subject {
    Definition definition;
    Part part;
  };
  std::vector<Subject> subjects_;
  std::map<std::pair<DefinitionKey, Part>, std::size_t> positions_;
  // By command.
  std::vector<RecordStore> stores_;
};

}  // namespace

Comparison compare_trials(const ComparisonPlan& plan, const TrialRunner& run,
                          const RunProgress& progress) {
  return Comparer{plan, run, progress}.compare();
}

}  // namespace pm
