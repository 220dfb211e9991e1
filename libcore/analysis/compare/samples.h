// The values of every run of every variant, matched by name and region.
#pragma once

#include "model/record_store.h"
#include "model/whole_result.h"

namespace pm {

// What is compared: a name, in total or in a region.
struct Subject {
  Definition definition;
  // Only its region and whether that is of the whole process are set.
  Part part;
};

class Samples {
 public:
  Samples(std::size_t variants, std::vector<std::string> needed_names)
      : needed_names_{std::move(needed_names)}, stores_(variants), runs_(variants) {}

  void add(std::size_t variant, const WholeResult& result);
  [[nodiscard]] std::size_t runs_of(std::size_t variant) const { return runs_[variant]; }

  // The totals, beginning with elapsed, and then each region's.
  [[nodiscard]] std::vector<Subject> subjects() const;
  // By subject and then by run. Where a run lacks a subject, it has `missing`.
  [[nodiscard]] std::vector<std::vector<Value>> values_of(std::size_t variant) const;

  const Value missing = unavailable({"not every command has it"});
  MachineInfo machine;
  Notes notes;

 private:
  // Into `subjects_`, in the order of subjects().
  [[nodiscard]] std::vector<std::size_t> order() const;

  std::vector<std::string> needed_names_;
  // In order of appearance.
  std::vector<Subject> subjects_;
  std::map<std::pair<DefinitionKey, Part>, std::size_t> positions_;
  // By variant.
  std::vector<RecordStore> stores_;
  std::vector<std::size_t> runs_;
};

}  // namespace pm
