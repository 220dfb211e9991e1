// This process's place in a parallel job, by what its launcher left in the environment.
#pragma once

#include <optional>
#include <string>

namespace pm {

struct Rank {
  int number = 0;
  // The job's number of ranks, if the launcher says.
  std::optional<int> count;
  // The batch job, or else the launcher's own name for the job. Either can be empty.
  std::string job;
  // Tells the launches of one job apart.
  std::string step;
  // In Unix time. Where there is no step, only this shows a file that an earlier launch left.
  std::optional<double> started_s;

  [[nodiscard]] bool is_alone() const { return count == 1; }
  bool operator==(const Rank&) const = default;
};

struct RankLaunch {
  Rank rank;
  // Empty if the launcher does not name it.
  std::string host;
  // Its number among the ranks of its host.
  std::optional<int> local_rank;
  bool on_one_host = false;

  bool operator==(const RankLaunch&) const = default;
};

// Nothing without a launcher.
std::optional<RankLaunch> find_launch();

// Empty outside a batch system.
std::string batch_job();
std::string host_name();

}  // namespace pm
