// The runs of a repeated measurement, and their means.
#pragma once

#include "model/record_store.h"
#include "model/whole_result.h"

namespace pm {

class RunSet {
 public:
  void add(const WholeResult& run);
  [[nodiscard]] std::size_t size() const { return size_; }

  // With the runs, their notes each once, and the verdicts of most of them. It needs a run, and
  // its records' warnings live as long as this object.
  [[nodiscard]] WholeResult summary() const;

 private:
  std::size_t size_ = 0;
  HeaderUnion names_;
  RecordStore store_;
  Notes notes_;
  std::vector<std::pair<Verdict, std::size_t>> verdicts_;
  std::vector<MainCost> main_costs_;
};

}  // namespace pm
