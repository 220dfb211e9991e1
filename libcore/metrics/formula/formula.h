// Arithmetic over named operands, in which estimated and unavailable values propagate.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/formula/reference.h"
#include "model/value.h"

namespace pm {

inline constexpr std::size_t formula_limit_bytes = 8192;
inline constexpr int formula_depth_limit = 100;

class Formula {
 public:
  // A condition may also have baseline(), region() and statistics around a name; see references().
  enum class Use { metric, condition };

  // Throws UsageError, naming the column.
  explicit Formula(std::string_view text, Use use = Use::metric);

  [[nodiscard]] const std::string& text() const { return text_; }
  // Distinct, in order of first use, without their braces.
  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }
  // Of a condition: what each of operands() stands for.
  [[nodiscard]] const std::vector<Reference>& references() const { return references_; }

  // Takes an index into operands().
  using OperandValues = std::function<Value(std::size_t)>;
  [[nodiscard]] Value evaluate(const OperandValues& operand) const;

  // Bounds that hold the result for all operands within their own. They need not be the tightest.
  [[nodiscard]] Bounds evaluate_over(const std::function<Bounds(std::size_t)>& operand) const;

  using KnownValues = std::function<std::optional<Value>(std::size_t)>;
  // Evaluates ahead of time, when only some operands are known. Nothing if it needs the others.
  [[nodiscard]] std::optional<Value> foresee(const KnownValues& operand) const;

  // With 0 for each operand that stands only in branches which the known operands rule out.
  [[nodiscard]] Formula without_dead_branches(const KnownValues& operand) const;

  // The same text with other operands, one for each of operands().
  [[nodiscard]] std::string with_operands(const std::vector<std::string>& replacements) const;

 private:
  friend class FormulaParser;

  enum class Op {
    number,
    operand,
    unavailable,
    negate,
    logical_not,
    function,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    power,
    min,
    max,
    less,
    less_equal,
    greater,
    greater_equal,
    equal,
    not_equal,
    logical_and,
    logical_or,
    choose,
  };
  // In postfix order, so that evaluation needs no recursion.
  struct Step {
    Op op{};
    Number number = 0;
    // Of an operand, or of a reason for unavailable().
    std::size_t index = 0;
    // Where an operand stands in the text.
    std::size_t begin = 0;
    std::size_t end = 0;
    Number (*function)(Number) = nullptr;
  };

  // Calls `rule_out` with the range of steps of each branch that is not taken.
  std::optional<Value> run(const KnownValues& operand,
                           const std::function<void(std::size_t, std::size_t)>& rule_out) const;
  static std::optional<Value> combine(Op op, const std::optional<Value>& a,
                                      const std::optional<Value>& b);
  static Value apply(Op op, const Value& a, const Value& b);
  static Bounds apply(Op op, Bounds a, Bounds b);

  std::string text_;
  std::vector<std::string> operands_;
  std::vector<Reference> references_;
  std::vector<Value> reasons_;
  std::vector<Step> steps_;
};

// The name as a formula must write it: in braces unless it is a dotted identifier.
std::string as_operand(const std::string& name);
bool is_identifier(std::string_view name);

}  // namespace pm
