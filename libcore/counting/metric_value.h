// Computes a metric from the values of what it names.
#pragma once

#include "metrics/selection.h"

namespace pm {

// `value_of` takes an Item, and `elapsed` the number of a pass. It does not allocate.
Value metric_value(const Metric& metric, const auto& value_of, const auto& elapsed) {
  const auto operand_value = [&](std::size_t index) -> Value {
    const Operand& operand = metric.operands[index];
    if (operand.kind == Operand::Kind::item) return value_of(operand.item);
    return operand.kind == Operand::Kind::time ? elapsed(operand.pass) : counted(operand.constant);
  };
  // By reference, it fits in a std::function without allocation.
  return metric.formula.evaluate(std::cref(operand_value));
}

}  // namespace pm
