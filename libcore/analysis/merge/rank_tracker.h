// Tracks a job's files: those used, which ranks are missing, and the ranks' notes and exit codes.
#pragma once

#include "model/job.h"
#include "model/whole_result.h"

namespace pm {

class RankTracker {
 public:
  // False if the rank has reported before. Throws UsageError if it is of another job.
  bool accept(const Rank& rank, const WholeResult& result, const std::string& file);
  void add_damaged(const std::string& file, std::string why);
  // A readable file that belongs to none of the job's ranks.
  void add_unrelated(const std::string& file, const std::string& why);

  // For results that do not say how many ranks there are.
  void set_count(int ranks) { job_.count = ranks; }

  [[nodiscard]] bool empty() const { return ranks_.empty(); }
  [[nodiscard]] RankCoverage rank_coverage() const;
  // Of the job's ranks, the part that reported.
  [[nodiscard]] double share() const;
  // A sentence for each thing that is wrong with the files.
  [[nodiscard]] Notes faults() const;
  // Sets the exit code, the notes and the verdicts.
  void fill_outcome(Outcome& outcome) const;

 private:
  struct Reported {
    std::string file;
    std::size_t digest = 0;
    std::optional<double> ended_s;
  };

  void require_same_job(const Rank& rank, const std::string& file) const;
  void collect_outcome(int rank, const WholeResult& result);
  void add_note(const std::string& note, int rank);
  [[nodiscard]] std::size_t expected() const;
  [[nodiscard]] std::string missing() const;
  [[nodiscard]] std::vector<int> stale_ranks() const;

  Rank job_;
  double last_start_s_ = 0;
  std::string first_file_;
  std::vector<std::string> first_command_;
  std::map<int, Reported> ranks_;

  std::vector<std::string> damaged_files_;
  Notes damage_;
  Notes unrelated_;
  Notes duplicates_;
  std::vector<int> duplicate_ranks_;
  std::vector<int> ambiguous_ranks_;

  // Each note, with the ranks that had it.
  std::vector<std::pair<std::string, std::vector<int>>> notes_;
  std::size_t unkept_notes_ = 0;
  std::map<std::pair<std::string, std::string>, std::size_t> verdicts_;
  std::map<int, int> failures_;
  bool exit_codes_known_ = true;
  bool commands_differ_ = false;
};

}  // namespace pm
