#include "metrics/formula/formula.h"

#include <doctest/doctest.h>

#include <random>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

Value evaluated(const std::string& text) {
  const std::map<std::string, Value> values{{"a", counted(6)},
                                            {"b.c", counted(3)},
                                            {"page-faults", counted(10)},
                                            {"half", {Status::estimated, 8, 0.5}},
                                            {"most", {Status::estimated, 2, 0.9}},
                                            {"gone", unavailable({"no PMU"})}};
  const Formula formula{text};
  return formula.evaluate([&](std::size_t index) { return values.at(formula.operands()[index]); });
}

// A random expression with no more brackets than precedence needs, and its value.
struct Expression {
  std::string text;
  Number value;
  int precedence;
};

// NOLINTNEXTLINE(misc-no-recursion)
Expression random_expression(std::mt19937& random, int depth) {
  if (depth == 0) {
    const auto number = random() % 9 + 1;
    return {std::to_string(number), static_cast<Number>(number), 9};
  }
  const Expression a = random_expression(random, depth - 1);
  const Expression b =
      random_expression(random, static_cast<int>(random() % static_cast<unsigned>(depth)));
  const auto infix = [&](const char* sign, int precedence, Number value) {
    return Expression{(a.precedence < precedence ? "(" + a.text + ")" : a.text) + sign +
                          (b.precedence <= precedence ? "(" + b.text + ")" : b.text),
                      value, precedence};
  };
  switch (random() % 6) {
    case 0:
      return infix(" + ", 1, a.value + b.value);
    case 1:
      return infix("-", 1, a.value - b.value);
    case 2:
      return infix("*", 2, a.value * b.value);
    case 3:
      return b.value == 0 ? a : infix(" / ", 2, a.value / b.value);
    case 4:
      return {fmt::format("min({}, {})", a.text, b.text), std::min(a.value, b.value), 9};
    default:
      return {fmt::format("({} > 4 ? {} : 1)", a.text, b.text), a.value > 4 ? b.value : 1, 9};
  }
}

}  // namespace

TEST_CASE("formulas follow the usual precedence") {
  const std::map<std::string, Number> cases{{"a / b.c + 1", 3},
                                            {"a - b.c - 1", 2},
                                            {"-2^2", -4},
                                            {"2^3^2", 512},
                                            {"2^-1", 0.5},
                                            {"{page-faults} * 1.0E+01", 100},
                                            {"MAX(1, a, 2)", 6},
                                            {"abs(1 - a)", 5},
                                            {"1 + 2 * 7 % 4", 3},
                                            {"-7.5 % 2", -1.5},
                                            {"FLOOR(-0.5) + ceil(2.1)", 2},
                                            {"sqrt(a + 10) + cbrt(8) + log(1) + exp(0)", 7},
                                            {"sin(0) + cos(0) + arctan(0)", 1},
                                            {"a > 5 ? 1 : 2", 1},
                                            {"1 if a < 5 else 2", 2},
                                            {"if(a == 6, 7, 8)", 7},
                                            {"0 ? 1 : 0 ? 2 : 3", 3},
                                            {"a > 1 && !(a >= 7)", 1},
                                            {"0 || a != 6", 0},
                                            {" { a }\t+\r\n.5", 6.5},
                                            {"18446744073709551615 - 18446744073709551614", 1}};
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    CHECK(evaluated(entry.first).number == entry.second);
  }
}

TEST_CASE("random formulas have the value that they were built with") {
  std::mt19937 random{3};
  for (int round = 0; round < 500; ++round) {
    const Expression expression = random_expression(random, 5);
    CAPTURE(expression.text);
    CHECK(evaluated(expression.text).number == expression.value);
  }
}

TEST_CASE("estimated and unavailable propagate, but only from what is used") {
  CHECK(evaluated("half / most").status == Status::estimated);
  CHECK(evaluated("most * a + half").coverage == 0.5);
  CHECK(evaluated("floor(half)").coverage == 0.5);
  CHECK(evaluated("0 * gone").problem->cause == "no PMU");
  CHECK(evaluated("gone ? 1 : 1").status == Status::unavailable);
  CHECK(evaluated("a > 1 ? a : gone").status == Status::counted);
  CHECK(evaluated("half > 1 ? a : 0").status == Status::estimated);
  CHECK(evaluated("a < 1 && gone").number == 0);
  CHECK(evaluated("a > 1 && gone").status == Status::unavailable);
  CHECK(evaluated(R"(unavailable("not here"))").problem->cause == "not here");
  for (const char* text : {"a / (b.c - 3)", "0 / 0", "(0 - a) ^ 0.5", "10 ^ 400", "a % 0", "log(0)",
                           "asin(2)", "floor(gone)"})
    CHECK_FALSE(evaluated(text).available());
}

TEST_CASE("a bad formula is refused with its column") {
  CHECK_THROWS_WITH(Formula{"a + * b"}, doctest::Contains("column 5"));
  for (const char* bad : {"", "a +", "(a", "a)", "a b", "{a", "{}", "min(a)", "frob(a)", "a ? b",
                          "1e999", "a = b", "1 if a", "1 < a < 2", "a == b + 1 > c"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(Formula{bad}, UsageError);
  }
  for (const char deep : {'(', '-', '!'})
    CHECK_THROWS_WITH(Formula{std::string(5000, deep) + "1"}, doctest::Contains("nests"));
}

TEST_CASE("operands can be renamed, and dead branches dropped") {
  const Formula formula{"x if on else {y-z} + x"};
  CHECK(formula.with_operands({"A", "B", "C"}) == "A if B else C + A");
  const auto on = [&](std::size_t index) {
    return formula.operands()[index] == "on" ? std::optional{counted(1)} : std::nullopt;
  };
  CHECK(formula.without_dead_branches(on).operands() == std::vector<std::string>{"x", "on"});
}

}  // namespace pm
