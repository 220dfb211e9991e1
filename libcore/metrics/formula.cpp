#include "metrics/formula.h"

#include <cmath>

namespace pm {

Value Formula::apply(Op op, const Value& a, const Value& b) {
  static const Value by_zero = unavailable({"its formula divides by zero"});
  static const Value not_finite = unavailable({"its formula has no finite result"});
  // One side can settle these, whatever the other is.
  if (op == Op::logical_and || op == Op::logical_or) {
    const bool decisive = op == Op::logical_or;
    for (const Value* side : {&a, &b}) {
      if (side->available() && (side->number != 0) == decisive)
        return derived(decisive ? 1 : 0, *side, *side);
    }
    return derived(decisive ? 0 : 1, a, b);
  }
  if (!a.available() || !b.available()) return derived(0, a, b);
  if (op == Op::divide && b.number == 0) return by_zero;

  const Number x = a.number;
  const Number y = b.number;
  const auto truth = [](bool holds) -> Number { return holds ? 1 : 0; };
  const Number result = [&]() -> Number {
    switch (op) {
      case Op::negate:
        return -x;
      case Op::logical_not:
        return truth(x == 0);
      case Op::abs:
        return std::abs(x);
      case Op::add:
        return x + y;
      case Op::subtract:
        return x - y;
      case Op::multiply:
        return x * y;
      case Op::divide:
        return x / y;
      case Op::power:
        return std::pow(x, y);
      case Op::min:
        return std::min(x, y);
      case Op::max:
        return std::max(x, y);
      case Op::less:
        return truth(x < y);
      case Op::less_equal:
        return truth(x <= y);
      case Op::greater:
        return truth(x > y);
      case Op::greater_equal:
        return truth(x >= y);
      case Op::equal:
        return truth(x == y);
      default:
        return truth(x != y);
    }
  }();
  // Adding zero turns -0 into 0.
  return std::isfinite(static_cast<double>(result)) ? derived(result + 0, a, b) : not_finite;
}

std::optional<Value> Formula::foresee(
    const std::function<std::optional<Value>(std::size_t)>& operand) const {
  using Known = std::optional<Value>;
  const auto absent = [](const Known& value) { return value && !value->available(); };
  std::vector<Known> stack;
  const auto pop = [&stack] {
    Known top = std::move(stack.back());
    stack.pop_back();
    return top;
  };
  const auto choose = [&](const Known& condition, const Known& then,
                          const Known& otherwise) -> Known {
    if (absent(condition)) return condition;
    if (!condition) return absent(then) && absent(otherwise) ? then : std::nullopt;
    const Known& chosen = condition->number != 0 ? then : otherwise;
    return chosen ? Known{derived(chosen->number, *condition, *chosen)} : std::nullopt;
  };
  const auto combine = [&](Op op, const Known& a, const Known& b) -> Known {
    if (a && b) return apply(op, *a, *b);
    if (op == Op::logical_and || op == Op::logical_or) return std::nullopt;
    return absent(a) ? a : absent(b) ? b : std::nullopt;
  };
  for (const Step& step : steps_) {
    if (step.op == Op::number) {
      stack.emplace_back(counted(step.number));
    } else if (step.op == Op::operand) {
      stack.push_back(operand(step.index));
    } else if (step.op == Op::unavailable) {
      stack.emplace_back(reasons_[step.index]);
    } else if (step.op == Op::choose) {
      const Known otherwise = pop();
      const Known then = pop();
      stack.back() = choose(stack.back(), then, otherwise);
    } else if (step.op == Op::negate || step.op == Op::logical_not || step.op == Op::abs) {
      stack.back() = combine(step.op, stack.back(), stack.back());
    } else {
      const Known right = pop();
      stack.back() = combine(step.op, stack.back(), right);
    }
  }
  return stack.back();
}

Value Formula::evaluate(const OperandValues& operand) const { return foresee(operand).value(); }

std::string Formula::with_operands(const std::vector<std::string>& replacements) const {
  std::vector<const Step*> uses;
  for (const Step& step : steps_) {
    if (step.op == Op::operand) uses.push_back(&step);
  }
  std::ranges::sort(uses, {}, &Step::begin);
  std::string text;
  std::size_t copied = 0;
  for (const Step* use : uses) {
    text.append(text_, copied, use->begin - copied).append(replacements[use->index]);
    copied = use->end;
  }
  return text.append(text_, copied);
}

}  // namespace pm
