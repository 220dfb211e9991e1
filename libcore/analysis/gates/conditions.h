// The conditions of --fail-if: formulas over a result and its baseline.
#pragma once

#include "metrics/formula/formula.h"
#include "model/whole_result.h"
#include "sources/machine.h"
#include "stat/request.h"

namespace pm {

// All but check() throw UsageError.
class Conditions {
 public:
  explicit Conditions(const std::vector<std::string>& texts);

  [[nodiscard]] bool empty() const { return formulas_.empty(); }

  // Makes the request count whatever the conditions name.
  void extend(Request& request, Machine& machine);
  // For a result that exists already.
  void require_names_in(const Header& header) const;
  // Each baseline(NAME) must have a value there. Null is no baseline.
  void require_baseline(const WholeResult* baseline) const;

  // A condition that names anything unavailable is unavailable, even if the rest would settle it.
  // Without a baseline, that of the result's records is used.
  [[nodiscard]] std::vector<Check> check(const WholeResult& result,
                                         const WholeResult* baseline) const;

 private:
  [[nodiscard]] Value value_of(const std::string& operand, const WholeResult& result,
                               const WholeResult* baseline) const;

  std::vector<Formula> formulas_;
  std::map<std::string, Number> constants_;
};

}  // namespace pm
