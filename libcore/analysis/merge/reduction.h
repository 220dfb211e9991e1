// The values that ranks or hosts have for each name and part, and what they come to together.
#pragma once

#include <span>

#include "model/job.h"

namespace pm {

// Totals add up. Of levels, a mean stays a mean, and any other gives the greatest;
// but those of GPUs combine as they do within one measurement.
Value combined(const Definition& definition, std::span<const Value> values);

class Reduction {
 public:
  // Members are numbered by their place in `members`, which outlives the reduction.
  explicit Reduction(const std::vector<RankOrHost>& members) : members_{members} {}

  // Takes the member's totals, and the parts that are the same in every rank, such as regions.
  void add(std::size_t member, const RecordSet& record_set);

  // The first part is the whole.
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] std::optional<std::size_t> find(const Part& part) const;
  [[nodiscard]] std::vector<std::size_t> definitions_in(std::size_t part) const;

  // Unavailable unless every member that has the part has the value. Its `part` is not set.
  [[nodiscard]] Record total(std::size_t part, std::size_t index,
                             const Definition& definition) const;
  // The first warning that a member's value has.
  [[nodiscard]] const Warning* warning(std::size_t part, std::size_t index) const;
  // Null if no member has the value.
  [[nodiscard]] std::shared_ptr<const LoadBalance> balance(std::size_t part,
                                                           std::size_t index) const;

 private:
  struct Contribution {
    Number number;
    std::size_t member;
  };
  struct Contributions {
    std::vector<Contribution> values;
    // For a mean in which each GPU has the same weight, however many its host has.
    std::size_t devices = 0;
    Number sum_over_devices = 0;
    std::optional<double> coverage;
    const Warning* warning = nullptr;
    // The first problem, and the members that have one.
    std::shared_ptr<const Problem> problem;
    std::vector<std::size_t> failed;
  };
  struct Row {
    std::vector<std::size_t> members;
    std::map<std::size_t, Contributions> by_definition;
  };

  std::size_t row_for(const Part& part);
  [[nodiscard]] std::string words_for(const std::vector<std::size_t>& members) const;
  [[nodiscard]] std::optional<Problem> why_incomplete(const Row& row,
                                                      const Contributions& contributions,
                                                      const Definition& definition) const;

  const std::vector<RankOrHost>& members_;
  std::vector<Part> parts_{1};
  std::vector<Row> rows_{1};
  std::map<PartKey, std::size_t> positions_{{key_of({}), 0}};
};

}  // namespace pm
