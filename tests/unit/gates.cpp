#include <doctest/doctest.h>

#include <random>

#include "analysis/compare/parameter.h"
#include "analysis/compare/plain_command.h"
#include "analysis/statistics/statistics.h"
#include "metrics/formula/formula.h"
#include "pm/error.h"

namespace pm {

TEST_CASE("a condition's functions nest in any order, and name one value") {
  const auto operands = [](const char* text) {
    return Formula{text, Formula::Use::condition}.operands();
  };
  const std::vector<std::string> one{R"(baseline(min(region("a/b", page-faults))))"};
  CHECK(operands(R"(baseline(min(region("a/b", page-faults))))") == one);
  CHECK(operands("Region( 'a/b' , MIN( baseline({page-faults}) ) )") == one);
  CHECK(operands("min(a, min(b))") == std::vector<std::string>{"a", "min(b)"});
  CHECK(operands("c ? sim::l1d.misses : 1") == std::vector<std::string>{"c", "sim::l1d.misses"});
  const Formula quoted{R"x(max(region("a\"), \/b", x)))x", Formula::Use::condition};
  CHECK(quoted.references().at(0).region == R"(a"), \/b)");
  CHECK_THROWS_AS(Formula{"median(x)"}, UsageError);
  CHECK_THROWS_AS(operands("region(\"a"), UsageError);
}

TEST_CASE("a formula's bounds hold its value for all operands within theirs") {
  std::mt19937 random{19};
  const auto number = [&] { return static_cast<Number>(random() % 17) / 2 - 3; };
  int decided = 0;
  for (const char* text :
       {"a > 1.1 * b", "abs(a / b - 1) > 0.5", "a < b - 1 || a >= b + 1", "!(a <= b) && a != 2",
        "a == b", "a > 0 ? sqrt(a) : -b", "min(a, b) * max(a, b)", "a ^ b", "a % b + sin(a)",
        "log(a) - floor(b)", "acos(a / 5)"}) {
    const Formula formula{text};
    for (int i = 0; i < 300; ++i) {
      const std::array values{number(), number()};
      const Bounds bounds = formula.evaluate_over([&](std::size_t index) {
        const auto reach = [&] { return static_cast<Number>(random() % 3) / 2; };
        return Bounds{values.at(index) - reach(), values.at(index) + reach()};
      });
      const Value value = formula.evaluate([&](auto index) { return counted(values.at(index)); });
      CAPTURE(text);
      CHECK((!value.available() || bounds.holds(value.number)));
      decided += bounds.truth().has_value() ? 1 : 0;
    }
  }
  CHECK(decided > 1500);
}

TEST_CASE("the bounds of like samples are seldom apart, however skewed their noise") {
  std::mt19937 random{20};
  std::lognormal_distribution<> noise{0, 2};
  for (const Statistic statistic : {Statistic::median, Statistic::min, Statistic::max}) {
    CHECK_FALSE(order_bounds(statistic, std::vector<Number>{1, 2, 3}, 0.03));
    for (const std::size_t size : {4, 7, 30}) {
      const auto sample = [&] {
        std::vector<Number> values(size);
        for (Number& value : values) value = noise(random);
        const Bounds bounds = order_bounds(statistic, values, 0.03).value_or(Bounds{0, 0});
        REQUIRE(bounds.holds(statistic_of(statistic, values)));
        return bounds;
      };
      int above = 0;
      for (int i = 0; i < 1000; ++i) above += sample().low > sample().high ? 1 : 0;
      CHECK(above <= 25);
    }
  }
}

TEST_CASE("a parameter's ranges are exact, and all else is text") {
  const auto values = [](const std::string& list) {
    return join(parse_parameter("n=" + list).values, " ");
  };
  CHECK(values("1..3, 8 ,2") == "1 2 3 8");
  CHECK(values("2..-1") == "2 1 0 -1");
  CHECK(values("08..11") == "08 09 10 11");
  CHECK(values("0.1..0.4..0.15") == "0.10 0.25 0.40");
  CHECK(values("3..100..X4") == "3 12 48");
  CHECK(values("1..999999999999..x999999999999") == "1 999999999999");
  CHECK(values("../a,v1..v2,0-3,1e3,1..2abc") == "../a v1..v2 0-3 1e3 1..2abc");
  for (const char* list : {"", "1..4..0", "0..8..x2", "1..8..x1.5", "1..2..3..4", "1..1e3"})
    CHECK_THROWS_AS(values(list), UsageError);
}

TEST_CASE("any value is one word of a command, in any quotes") {
  std::mt19937 random{21};
  const std::vector<Parameter> parameters{{"v"}};
  constexpr std::string_view letters = "a '\"\\$`;{v}()*\n";
  for (int i = 0; i < 1000; ++i) {
    std::string value(1 + random() % 6, ' ');
    for (char& letter : value) letter = letters[random() % letters.size()];
    const auto command = as_plain_command(
        with_parameters(R"(./p {v} "'{v}" '"{v}')", parameters, std::vector{value}, Syntax::shell));
    REQUIRE(command);
    CHECK(command->words == std::vector<std::string>{"./p", value, "'" + value, '"' + value});
  }
  CHECK(with_parameters("${v} {w} {v}", parameters, std::vector<std::string>{"1"}, Syntax::shell) ==
        "${v} {w} 1");
}

}  // namespace pm
