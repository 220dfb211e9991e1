// A sink that adds the baseline and the conditions to a result, and passes it on to a writer.
#pragma once

#include "analysis/gates/conditions.h"

namespace pm {

class Gate final : public Sink {
 public:
  // The baseline may be null. All three outlive the gate.
  Gate(Sink& next, const Conditions& conditions, const WholeResult* baseline,
       std::string baseline_file)
      : next_{next},
        conditions_{conditions},
        baseline_{baseline},
        baseline_file_{std::move(baseline_file)} {}

  void begin(const Header& header) override;
  void interval(const RecordSet& record_set) override { next_.interval(record_set); }
  void end(const RecordSet& totals, const Outcome& outcome) override;

  // The command's if it failed, or else as exit_code_of() the checks.
  [[nodiscard]] int exit_code(int of_command) const {
    return of_command != 0 ? of_command : exit_code_of(checks_);
  }
  [[nodiscard]] const std::vector<Check>& checks() const { return checks_; }

 private:
  Sink& next_;
  const Conditions& conditions_;
  const WholeResult* baseline_;
  std::string baseline_file_;
  const Header* header_ = nullptr;
  std::vector<Check> checks_;
};

}  // namespace pm
