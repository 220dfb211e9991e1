#include "metrics/formula/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory_resource>

#include "base/immortal.h"
#include "model/wording.h"

namespace pm {
namespace {

using Known = std::optional<Value>;

bool known_absent(const Known& value) { return value && !value->available(); }

Known chosen_branch(const Known& condition, const Known& then, const Known& otherwise) {
  if (known_absent(condition)) return condition;
  if (!condition) return known_absent(then) && known_absent(otherwise) ? then : std::nullopt;
  const Known& chosen = condition->number != 0 ? then : otherwise;
  return chosen ? Known{derived(chosen->number, *condition, *chosen)} : std::nullopt;
}

Value finite_result(Number result, const Value& a, const Value& b) {
  static const Value& not_finite =
      immortal(unavailable({wording::not_finite, "", ProblemCode::undefined_ratio}));
  // Adding zero turns -0 into 0.
  return std::isfinite(static_cast<double>(result)) ? derived(result + 0, a, b) : not_finite;
}

}  // namespace

Value Formula::apply(Op op, const Value& a, const Value& b) {
  static const Value& by_zero =
      immortal(unavailable({wording::divides_by_zero, "", ProblemCode::undefined_ratio}));

  // As in C, one side can decide && and ||, even if the other is unavailable.
  if (op == Op::logical_and || op == Op::logical_or) {
    const bool decisive = op == Op::logical_or;
    for (const Value* side : {&a, &b}) {
      if (side->available() && (side->number != 0) == decisive)
        return derived(decisive ? 1 : 0, *side, *side);
    }
    return derived(decisive ? 0 : 1, a, b);
  }
  if (!a.available() || !b.available()) return derived(0, a, b);
  if ((op == Op::divide || op == Op::remainder) && b.number == 0) return by_zero;

  const Number x = a.number;
  const Number y = b.number;
  const auto truth = [](bool holds) -> Number { return holds ? 1 : 0; };
  const Number result = [&]() -> Number {
    switch (op) {
      case Op::negate:
        return -x;
      case Op::logical_not:
        return truth(x == 0);
      case Op::add:
        return x + y;
      case Op::subtract:
        return x - y;
      case Op::multiply:
        return x * y;
      case Op::divide:
        return x / y;
      case Op::remainder:
        return std::fmod(x, y);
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
  return finite_result(result, a, b);
}

std::optional<Value> Formula::combine(Op op, const Known& a, const Known& b) {
  if (a && b) return apply(op, *a, *b);
  if (op == Op::logical_and || op == Op::logical_or) return std::nullopt;
  return known_absent(a) ? a : known_absent(b) ? b : std::nullopt;
}

std::optional<Value> Formula::run(
    const KnownValues& operand,
    const std::function<void(std::size_t, std::size_t)>& rule_out) const {
  struct Entry {
    Known value;
    std::size_t first_step;
  };
  // An event set's read must not allocate, and few formulas nest deeper than this.
  constexpr std::size_t usual_depth = 32;
  alignas(Entry) std::array<std::byte, usual_depth * sizeof(Entry)> room;
  std::pmr::monotonic_buffer_resource memory{room.data(), room.size()};
  std::pmr::vector<Entry> stack{&memory};
  stack.reserve(usual_depth);
  const auto pop = [&stack] {
    Entry top = std::move(stack.back());
    stack.pop_back();
    return top;
  };
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    const Step& step = steps_[at];
    if (step.op == Op::number) {
      stack.push_back({counted(step.number), at});
    } else if (step.op == Op::operand) {
      stack.push_back({operand(step.index), at});
    } else if (step.op == Op::unavailable) {
      stack.push_back({reasons_[step.index], at});
    } else if (step.op == Op::choose) {
      const Entry otherwise = pop();
      const Entry then = pop();
      Known& condition = stack.back().value;
      if (rule_out && condition && condition->available()) {
        const bool holds = condition->number != 0;
        rule_out(holds ? otherwise.first_step : then.first_step, holds ? at : otherwise.first_step);
      }
      condition = chosen_branch(condition, then.value, otherwise.value);
    } else if (step.op == Op::function) {
      Known& argument = stack.back().value;
      if (argument && argument->available())
        argument = finite_result(step.function(argument->number), *argument, *argument);
    } else if (step.op == Op::negate || step.op == Op::logical_not) {
      stack.back().value = combine(step.op, stack.back().value, stack.back().value);
    } else {
      const Entry right = pop();
      stack.back().value = combine(step.op, stack.back().value, right.value);
    }
  }
  return stack.back().value;
}

std::optional<Value> Formula::foresee(const KnownValues& operand) const { return run(operand, {}); }

Formula Formula::without_dead_branches(const KnownValues& operand) const {
  std::vector<bool> dead(steps_.size());
  run(operand, [&dead](std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at) dead[at] = true;
  });
  std::vector<std::string> kept(operands_.size(), "0");
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    const Step& step = steps_[at];
    if (step.op == Op::operand && !dead[at]) kept[step.index] = as_operand(operands_[step.index]);
  }
  return std::ranges::count(kept, "0") == 0 ? *this : Formula{with_operands(kept)};
}

Value Formula::evaluate(const OperandValues& operand) const {
  return foresee(std::cref(operand)).value();
}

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
