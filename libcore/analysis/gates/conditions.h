// The conditions of --fail-if: what they name, and whether they hold for given values.
#pragma once

#include <span>

#include "metrics/formula/formula.h"
#include "model/whole_result.h"
#include "sources/machine.h"
#include "stat/request.h"

namespace pm {

inline constexpr int condition_held_exit_code = 123;

// The constructor, extend() and refuse_condition() throw UsageError.
class Conditions {
 public:
  explicit Conditions(const std::vector<std::string>& texts);

  [[nodiscard]] bool empty() const { return formulas_.empty(); }
  [[nodiscard]] const std::vector<Formula>& formulas() const { return formulas_; }
  [[nodiscard]] bool is_constant(const Reference& reference) const {
    return constants_.contains(reference.text());
  }

  // Makes the request count whatever the conditions name, with `as_baseline` also in baseline().
  void extend(Request& request, Machine& machine, bool as_baseline = false);

  // A condition that names anything unavailable is unavailable, even if the rest would settle it.
  [[nodiscard]] Check check(const Formula& formula,
                            const std::function<Value(const Reference&)>& value_of,
                            const std::function<std::string(const Reference&)>& unit_of) const;
  // Nothing unless the condition is true for all values within their bounds, or false for all.
  [[nodiscard]] std::optional<bool> holds_over(
      const Formula& formula, const std::function<Bounds(const Reference&)>& bounds_of) const;

 private:
  std::vector<Formula> formulas_;
  std::map<std::string, Number> constants_;
};

[[noreturn]] void refuse_condition(const Formula& formula, const std::string& why,
                                   const std::string& remedy);
// The remedy for a name that is none of these.
std::string hint_for_missing(const std::string& name, const std::vector<Definition>& definitions,
                             const std::string& otherwise);
// The value of a reference whose region is none of `regions`.
Value missing_region(const Reference& reference, std::vector<std::string> regions);

// 123 if a condition held, or else 0. Before that, throws Error for one that is unavailable.
int exit_code_of(std::span<const Check> checks);

}  // namespace pm
