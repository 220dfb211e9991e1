// Evaluates a formula over intervals, so that a condition can be decided for all that noise allows.
#include <algorithm>
#include <cmath>

#include "metrics/formula/formula.h"

namespace pm {
namespace {

// All numbers, if one of these is undefined.
Bounds hull(std::initializer_list<Number> numbers) {
  if (std::ranges::any_of(numbers, [](Number number) { return std::isnan(number); })) return {};
  return {std::min(numbers), std::max(numbers)};
}

// For an operation that only rises or only falls in each argument.
template <typename Operation>
Bounds over_corners(Bounds a, Bounds b, Operation operation) {
  return hull({operation(a.low, b.low), operation(a.low, b.high), operation(a.high, b.low),
               operation(a.high, b.high)});
}

Bounds as_condition(bool always, bool ever) { return {always ? 1.0L : 0.0L, ever ? 1.0L : 0.0L}; }

Bounds over_function(Number (*function)(Number), Bounds a) {
  const bool is_periodic = function == ::sinl || function == ::cosl || function == ::tanl;
  if (is_periodic && !a.is_point()) return {};
  const Bounds ends = hull({function(a.low), function(a.high)});
  return function == ::fabsl && a.holds(0) ? Bounds{0, ends.high} : ends;
}

}  // namespace

Bounds Formula::apply(Op op, Bounds a, Bounds b) {
  if (a.is_point() && b.is_point()) {
    const Value exact = apply(op, counted(a.low), counted(b.low));
    return exact.available() ? Bounds{exact.number, exact.number} : Bounds{};
  }
  const bool overlap = a.low <= b.high && b.low <= a.high;
  switch (op) {
    case Op::negate:
      return {-a.high, -a.low};
    case Op::logical_not:
      return as_condition(a.truth() == false, a.truth() != true);
    case Op::add:
      return over_corners(a, b, std::plus{});
    case Op::subtract:
      return over_corners(a, b, std::minus{});
    case Op::multiply:
      return over_corners(a, b, std::multiplies{});
    case Op::divide:
      return b.holds(0) ? Bounds{} : over_corners(a, b, std::divides{});
    case Op::power:
      return a.low > 0 ? over_corners(a, b, ::powl) : Bounds{};
    case Op::min:
      return over_corners(a, b, ::fminl);
    case Op::max:
      return over_corners(a, b, ::fmaxl);
    case Op::less:
      return over_corners(a, b, [](Number x, Number y) -> Number { return x < y ? 1 : 0; });
    case Op::less_equal:
      return over_corners(a, b, [](Number x, Number y) -> Number { return x <= y ? 1 : 0; });
    case Op::greater:
      return over_corners(a, b, [](Number x, Number y) -> Number { return x > y ? 1 : 0; });
    case Op::greater_equal:
      return over_corners(a, b, [](Number x, Number y) -> Number { return x >= y ? 1 : 0; });
    case Op::equal:
      return as_condition(false, overlap);
    case Op::not_equal:
      return as_condition(!overlap, true);
    case Op::logical_and:
      return as_condition(a.truth() == true && b.truth() == true,
                          a.truth() != false && b.truth() != false);
    case Op::logical_or:
      return as_condition(a.truth() == true || b.truth() == true,
                          a.truth() != false || b.truth() != false);
    default:
      return {};
  }
}

Bounds Formula::evaluate_over(const std::function<Bounds(std::size_t)>& operand) const {
  std::vector<Bounds> stack;
  const auto pop = [&stack] {
    const Bounds top = stack.back();
    stack.pop_back();
    return top;
  };
  for (const Step& step : steps_) {
    if (step.op == Op::number) {
      stack.push_back({step.number, step.number});
    } else if (step.op == Op::operand) {
      stack.push_back(operand(step.index));
    } else if (step.op == Op::unavailable) {
      stack.emplace_back();
    } else if (step.op == Op::choose) {
      const Bounds otherwise = pop();
      const Bounds then = pop();
      const auto holds = stack.back().truth();
      const Bounds either = hull({then.low, then.high, otherwise.low, otherwise.high});
      stack.back() = !holds ? either : *holds ? then : otherwise;
    } else if (step.op == Op::function) {
      stack.back() = over_function(step.function, stack.back());
    } else if (step.op == Op::negate || step.op == Op::logical_not) {
      stack.back() = apply(step.op, stack.back(), stack.back());
    } else {
      const Bounds right = pop();
      stack.back() = apply(step.op, stack.back(), right);
    }
  }
  return stack.back();
}

}  // namespace pm
