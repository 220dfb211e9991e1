#include "analysis/compare/comparison.h"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "analysis/compare/plain_command.h"
#include "analysis/statistics/statistics.h"

namespace pm {
namespace {

enum class Noise { normal, skewed, spiky, two_modes, drifting, correlated, wandering };

// A machine on which each run takes about 0.2 s, times the command's own factor.
class NoisyMachine {
 public:
  NoisyMachine(Noise noise, std::uint64_t seed) : noise_{noise}, random_{seed} {}

  // Elapsed, and with `counts` a steady count and a rare one.
  Trial run(double factor, bool counts) {
    const double seconds = 0.2 * factor * next_slowdown();
    Trial trial{.cost_s = seconds};
    WholeResult& result = trial.result;
    result.header.definitions = {{.name = "elapsed"}};
    result.totals.parts = {Part{}};
    result.totals.records = {{0, 0, counted(seconds)}};
    for (std::size_t i = 1; counts && i <= 2; ++i) {
      result.header.definitions.push_back({.name = std::to_string(i), .is_count = true});
      result.header.shown.push_back(i);
      result.totals.records.push_back({i, 0, counted((i == 1 ? 100 : 0) + random_() % 2)});
    }
    return trial;
  }

 private:
  double next_slowdown() {
    const double normal = normal_(random_);
    switch (noise_) {
      case Noise::normal:
        return 1 + 0.02 * normal;
      case Noise::skewed:
        return 0.7 + 0.2 * std::exp(normal);
      case Noise::spiky:
        return 1 + 0.01 * normal + (random_() % 10 == 0 ? 3 : 0);
      case Noise::two_modes:
        return 1 + 0.002 * normal + (random_() % 2 == 0 ? 0.3 : 0);
      case Noise::drifting:
        return (level_ += 0.02) + 0.005 * std::exp(normal);
      case Noise::correlated:
        return 1 + 0.05 * (level_ = 0.5 * level_ + normal);
      default:
        return (level_ *= std::exp(0.03 * normal_(random_))) * (1 + 0.01 * std::exp(normal));
    }
  }

  Noise noise_;
  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  double level_ = 1;
};

// The share of comparisons that find any difference. The last command has the factor.
double share_called_different(Noise noise, ComparisonPlan plan, bool counts, double factor) {
  const char* wanted = std::getenv("PM_SIMULATIONS");
  const int trials = wanted == nullptr ? 1000 : std::stoi(wanted);
  int different = 0;
  for (int i = 0; i < trials; ++i) {
    NoisyMachine machine{noise, plan.seed = i};
    plan.seed += 1'000'000;
    const auto run = [&](std::size_t command) {
      return machine.run(command + 1 == plan.commands.size() ? factor : 1, counts);
    };
    const Comparison comparison = compare_trials(plan, variants_of(plan), {run}, [](auto...) {});
    const auto differs = [](const VariantResult& result) {
      return std::ranges::any_of(result.compared,
                                 [](const Compared& item) { return item.ratio.significant; });
    };
    different += std::ranges::any_of(comparison.results, differs) ? 1 : 0;
  }
  return static_cast<double>(different) / trials;
}

}  // namespace

TEST_CASE("equal commands are called different at most 5 % of the time") {
  for (const Noise noise : {Noise::normal, Noise::skewed, Noise::spiky, Noise::two_modes,
                            Noise::drifting, Noise::correlated, Noise::wandering}) {
    CAPTURE(static_cast<int>(noise));
    CHECK(share_called_different(noise, {{"a", "b"}}, false, 1) <= 0.05);
    CHECK(share_called_different(noise, {{"a", "b"}, 3}, false, 1) <= 0.05);
    CHECK(share_called_different(noise, {{"a", "b", "c"}, 5}, true, 1) <= 0.05);
  }
}

TEST_CASE("a difference of 10 % is found through drift") {
  CHECK(share_called_different(Noise::drifting, {{"a", "b"}}, false, 1.1) >= 0.99);
  CHECK(share_called_different(Noise::wandering, {{"a", "b"}}, false, 1.1) >= 0.99);
}

TEST_CASE("counts that never vary, or are zero") {
  const auto ratio = [](Number first, Number other, std::size_t rounds = 10) {
    return paired_ratio(std::vector(rounds, first), std::vector(rounds, other), 0.02, 1);
  };
  CHECK(ratio(1000, 3000).ratio == 3.0);
  CHECK(ratio(1000, 1001).significant);
  CHECK_FALSE(ratio(1000, 1001, 3).significant);
  CHECK_FALSE(ratio(1000, 3000, 2).high);
  CHECK_FALSE(ratio(1000, 1000).significant);
  CHECK((!ratio(0, 0).ratio && !ratio(0, 0).significant));
  CHECK((!ratio(0, 50).ratio && ratio(0, 50).significant));
  CHECK((ratio(50, 0).ratio == 0.0 && ratio(50, 0).low == 0.0 && ratio(50, 0).high < 0.1));
}

TEST_CASE("a difference is significant exactly when its interval leaves 1 out") {
  std::mt19937 random{6};
  int bounded = 0;
  for (int i = 0; i < 2000; ++i) {
    std::vector<Number> first(3 + random() % 10);
    std::vector<Number> other(first.size());
    const auto shift = random() % 12;
    for (Number& value : first) value = 5 + random() % 8;
    for (Number& value : other) value = shift + random() % 8;
    const PairedRatio found = paired_ratio(first, other, 0.04, 1);
    if (!found.low || !found.high) continue;
    ++bounded;
    CHECK((found.low <= found.ratio && found.ratio <= found.high));
    CHECK(found.significant == (found.low > 1 || found.high < 1));
    CHECK(found.significant == paired_ratio(other, first, 0.04, 1).significant);
  }
  CHECK(bounded > 500);
}

TEST_CASE("Student's t has its published values") {
  const std::map<std::size_t, double> table{{1, 12.706205}, {2, 4.302653},  {3, 3.182446},
                                            {9, 2.262157},  {30, 2.042272}, {1000, 1.962339}};
  for (const auto& row : table)
    CHECK(student_t(row.first, 0.05) == doctest::Approx(row.second).epsilon(1e-6));
  CHECK(student_t(5, 0.001) == doctest::Approx(6.868827).epsilon(1e-6));
}

TEST_CASE("a command goes without a shell only if it means the same") {
  const auto plain = as_plain_command(R"( A=1 b_2='c d' env  'a $b'"c'd" '' x=1 )");
  REQUIRE(plain);
  CHECK(plain->variables == std::vector<std::string>{"A=1", "b_2=c d"});
  CHECK(plain->words == std::vector<std::string>{"env", "a $bc'd", "", "x=1"});
  for (const char* command :
       {"env | env", "env *", "env \"$x\"", "PATH=/bin env", "'x'=1 env", "x=1", "cd /",
        "env 'open", "env ~", "env #", "env\nenv", "no-such-program", "env a\\ b"})
    CHECK_FALSE(as_plain_command(command));
}

}  // namespace pm
