// What a merged result holds besides its totals: each rank's and each host's values, and who is
// missing.
#pragma once

#include "model/record_store.h"

namespace pm {

// How a value differs between the ranks that have it; or between hosts, if ranks share it.
struct LoadBalance {
  std::size_t count = 0;
  Number min = 0;
  Number median = 0;
  Number max = 0;
  // The least coverage, if any of the values is an estimate.
  std::optional<double> coverage;
  // max / mean - 1. Nothing if a value is negative.
  std::optional<double> imbalance;
  RankOrHost least;
  RankOrHost most;
  // Of elapsed: a few ranks, the slowest first.
  std::vector<int> slowest;

  [[nodiscard]] bool of_hosts() const { return !most.rank; }
  [[nodiscard]] Value as_value(Number number) const {
    return {coverage ? Status::estimated : Status::counted, number, coverage.value_or(1)};
  }
};

struct RankCoverage {
  // The job's number of ranks, if its launcher said.
  std::optional<int> ranks;
  std::string job;
  std::string step;
  std::size_t merged_ranks = 0;
  std::size_t hosts = 0;
  // As in "3,8-11".
  std::string missing_ranks;
  std::string duplicate_ranks;
  std::vector<std::string> damaged_files;
  // The warning that marks the totals, if they may not be those of the whole job.
  std::string warning;
};

class Job {
 public:
  struct Entry {
    RankOrHost member;
    // Its records are this run of the store.
    std::size_t run = 0;
  };

  // The run of `store` that holds the member's records. A new member is added.
  std::size_t enter(const RankOrHost& member);
  // The first part is the member's total.
  [[nodiscard]] RecordSet records_of(const Entry& entry) const;
  // Dimension::rank by number, or Dimension::host in order of entry.
  [[nodiscard]] std::vector<const Entry*> entries(Dimension split) const;

  RankCoverage rank_coverage;
  RecordStore store;
  // The definition that each number in the store stands for. Empty if they are the same.
  std::vector<std::size_t> definitions;

 private:
  std::map<int, Entry> ranks_;
  std::map<std::string, Entry> hosts_;
};

// "rank 3", "host n01".
std::string member_words(const RankOrHost& member);
// "rank 3", "ranks 3,8-11", shortened if it is long. `ranges` is as in RankCoverage.
std::string rank_words(const std::string& ranges);
std::string rank_words(std::vector<int> ranks);

}  // namespace pm
