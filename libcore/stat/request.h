// What a user asks pm-stat to measure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/target.h"
#include "os/clock.h"
#include "process/launcher.h"
#include "process/spawner.h"
#include "process/streams.h"

namespace pm {

struct Request {
  std::vector<std::string> command;
  // NAME=VALUE entries to set in its environment.
  std::vector<std::string> variables;
  Streams streams;
  // For a series of runs, or null.
  Spawner* spawner = nullptr;

  // With none of these three, the default events.
  std::vector<std::string> event_lists;
  std::vector<std::string> groups;
  // NAME=FORMULA
  std::vector<std::string> metrics;
  // The default events too, as when a condition adds its operands.
  bool adds_to_defaults = false;

  // At most one of these; with none, the command is measured.
  bool all_cpus = false;
  std::optional<std::string> cpus;
  std::vector<pid_t> pids;
  std::optional<std::string> cgroup;
  // Whether `pids` stand for their present descendants too.
  bool tree = false;

  std::optional<std::string> pin;
  Dimension split = Dimension::none;
  std::optional<Duration> interval;
  Duration delay{};
  std::optional<Duration> duration;
  bool strict = false;
  bool exact = false;
  // With intervals: the totals then have only the threads of the last one.
  bool forgets_ended_threads = false;

  std::optional<RankLaunch> launch;
  // Whether something is decided on this rank's own values, so that it leaves none to another.
  bool needs_every_value = false;

  [[nodiscard]] bool has_other_ranks() const { return launch && !launch->rank.is_alone(); }
  [[nodiscard]] bool has_default_events() const {
    return adds_to_defaults || (event_lists.empty() && groups.empty() && metrics.empty());
  }
  bool operator==(const Request&) const = default;
};

// Throws UsageError for a request that contradicts itself.
void check_request(const Request& request);

}  // namespace pm
