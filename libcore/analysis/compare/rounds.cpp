#include "analysis/compare/rounds.h"

#include <algorithm>
#include <random>

#include "analysis/statistics/paired_ratio.h"

namespace pm {
namespace {

constexpr std::size_t most_pilot_rounds = 5;
constexpr double pilot_budget_s = 1;
constexpr double budget_per_variant_s = 3;
constexpr double least_automatic_rounds = 10;
constexpr double most_automatic_rounds = 500;
// Simulated counts hardly vary, and each run of them is slow.
constexpr std::size_t untimed_rounds = 5;
constexpr double wanted_precision = 0.01;

// Indices of variants.
using Batch = std::vector<std::size_t>;

std::vector<Batch> batches_of(const std::vector<Variant>& variants) {
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  std::vector<Batch> batches;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const auto [entry, added] =
        positions.try_emplace({variants[i].setup, variants[i].cleanup}, batches.size());
    if (added) batches.emplace_back();
    batches[entry->second].push_back(i);
  }
  return batches;
}

class Rounds {
 public:
  Rounds(const ComparisonPlan& plan, const TrialRunner& runner, const RunProgress& progress,
         Samples& samples)
      : plan_{plan}, runner_{runner}, progress_{progress}, samples_{samples}, random_{plan.seed} {}

  RoundsOutcome run(const std::vector<Variant>& variants) {
    const auto batches = batches_of(variants);
    outcome_.batches = batches.size();
    waiting_variants_ = variants.size();
    for (const Batch& batch : batches) {
      waiting_variants_ -= batch.size();
      if (is_over()) break;
      const auto clean_up = [&] { attempt([&] { runner_.clean_up(batch[0]); }); };
      try {
        if (attempt([&] { runner_.set_up(batch[0]); })) run_batch(batch);
      } catch (const Error&) {
        clean_up();
        throw;
      }
      clean_up();
    }
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] bool is_over() const {
    return outcome_.interrupted || (!plan_.is_sweep() && !outcome_.failures.empty());
  }

  // Whether the step ran to its end.
  template <typename Step>
  bool attempt(const Step& step) {
    try {
      step();
      return true;
    } catch (const Interruption&) {
      outcome_.interrupted = true;
    } catch (const RunError& error) {
      outcome_.failures.push_back(*error.failure);
    }
    return false;
  }

  // Each order comes with its reverse, in some other round. Otherwise a few rounds can all have the
  // same order by chance, and a steady drift then looks like a steady difference.
  Batch next_order(std::size_t rounds_left) {
    constexpr std::size_t most_planned = 64;
    if (orders_.empty()) {
      Batch order = running_;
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

  void run_round(std::size_t rounds_left, const std::function<void(std::size_t)>& run_variant) {
    for (const std::size_t variant : next_order(rounds_left)) {
      if (is_over() || std::ranges::count(running_, variant) == 0) continue;
      if (!attempt([&] { run_variant(variant); })) std::erase(running_, variant);
    }
  }

  [[nodiscard]] bool can_go_on() const { return !is_over() && !running_.empty(); }

  void run_batch(const Batch& batch) {
    running_ = batch;
    orders_.clear();
    const std::size_t rounds = warm_up();
    for (std::size_t round = 0; round < rounds && can_go_on(); ++round) {
      // Later batches are taken to need as many rounds.
      const std::size_t total =
          done_runs_ + (rounds - round) * running_.size() + rounds * waiting_variants_;
      run_round(rounds - round, [&](std::size_t variant) {
        progress_("run", done_runs_++, total);
        samples_.add(variant, runner_.run(variant).result);
      });
    }
  }

  // Gives the number of rounds to come. The runs that choose it are not used for anything else:
  // to stop when the result looks clear would call equal commands different too often.
  std::size_t warm_up() {
    const std::size_t most = plan_.warmup.value_or(plan_.runs ? 0 : most_pilot_rounds);
    const std::size_t most_runs = most * running_.size();
    std::map<std::size_t, std::vector<Number>> times;
    std::size_t rounds = 0;
    std::size_t runs = 0;
    double cost_s = 0;
    bool is_timed = false;
    for (; rounds < most && (plan_.warmup || cost_s < pilot_budget_s) && can_go_on(); ++rounds) {
      run_round(1, [&](std::size_t variant) {
        if (done_runs_ == 0) progress_("warm-up", runs, most_runs);
        const Trial trial = runner_.run(variant);
        is_timed = is_timed || trial.result.totals.number_of(0) > 0;
        times[variant].push_back(std::max(trial.result.totals.number_of(0), 1e-9L));
        cost_s += trial.cost_s;
        ++runs;
      });
    }
    outcome_.warmup_runs = std::max(outcome_.warmup_runs, rounds);
    if (plan_.runs) return *plan_.runs;
    if (rounds == 0 || !can_go_on()) return static_cast<std::size_t>(least_automatic_rounds);
    if (!is_timed) return untimed_rounds;

    const double affordable = budget_per_variant_s * static_cast<double>(runs) / cost_s;
    const auto first = running_.size() == 1 ? std::vector<Number>(rounds, 1) : times[running_[0]];
    double noise = rounds < least_rounds_to_judge ? 1 : 0;
    for (const std::size_t other : running_)
      noise = std::max(noise, relative_noise(first, times[other]));
    // Three standard errors, since a few rounds can understate the noise.
    const double needed = 9 * noise * noise / (wanted_precision * wanted_precision);
    return static_cast<std::size_t>(
        std::clamp(std::min(needed, affordable), least_automatic_rounds, most_automatic_rounds));
  }

  const ComparisonPlan& plan_;
  const TrialRunner& runner_;
  const RunProgress& progress_;
  Samples& samples_;
  std::mt19937_64 random_;
  RoundsOutcome outcome_;
  // The variants of this batch that have not failed.
  Batch running_;
  std::vector<Batch> orders_;
  std::size_t waiting_variants_ = 0;
  std::size_t done_runs_ = 0;
};

}  // namespace

RoundsOutcome run_rounds(const ComparisonPlan& plan, const std::vector<Variant>& variants,
                         const TrialRunner& runner, const RunProgress& progress, Samples& samples) {
  try {
    RoundsOutcome outcome = Rounds{plan, runner, progress, samples}.run(variants);
    progress("", 0, 0);
    return outcome;
  } catch (const Error&) {
    progress("", 0, 0);
    throw;
  }
}

}  // namespace pm
