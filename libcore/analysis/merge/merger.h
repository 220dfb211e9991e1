// Makes one result of those of a job's ranks.
#pragma once

#include "analysis/merge/host_shares.h"
#include "analysis/merge/user_space.h"
#include "model/job.h"

namespace pm {

class JobMerger {
 public:
  // Takes the totals of each rank once, in any order.
  void add(int rank, const WholeResult& saved);

  // `share` is the part of the job's ranks that were added. At least one was. The result has no
  // notes, verdicts or exit code.
  WholeResult finish(RankCoverage rank_coverage, double share);

 private:
  void keep_common(const Header& header, int rank);

  JobNames names_;
  UserSpaceRanks user_space_;
  std::shared_ptr<Job> job_ = std::make_shared<Job>();
  std::set<Cover> covers_;
  std::map<std::string, HostShares> hosts_;
  // The lowest rank's, with only the machine and the target that all ranks have in common.
  Header common_;
  std::optional<int> lowest_rank_;
};

}  // namespace pm
