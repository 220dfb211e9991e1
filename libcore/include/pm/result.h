// A measurement that pm-stat saved as JSON or JSON Lines, read back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "pm/error.h"
#include "pm/pm.h"

#pragma GCC visibility push(default)
namespace pm {

// A field's value, as in JSON. A whole number is a std::uint64_t only above INT64_MAX.
using ResultField = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double,
                                 std::string, std::vector<std::string>, std::vector<int>>;
using ResultFields = std::map<std::string, ResultField>;

// One value of an event or a metric.
struct ResultRecord {
  std::string name;
  // Empty unless it is a group's metric.
  std::string group;
  // What the value is split by: "time_s", "run", "region", "thread", "rank"… Empty for a total.
  ResultFields coordinates;

  pm_value_status status = PM_UNAVAILABLE;
  // In `unit`, and nothing if it is unavailable. fields.at("value") has a count exactly.
  std::optional<double> number;
  std::string unit;
  // The share of the time that was counted.
  double coverage = 0;
  // The cause, followed by any remedy. Empty if it is available.
  std::string reason;

  // All that the record has in JSON Lines, such as "interval_s", "thread_name" or "stddev".
  ResultFields fields;
};

// Copies share their records, and several threads may read them at once.
class Result {
 public:
  // "-" is standard input. Throws Error, naming the file and the line.
  static Result load(const std::string& path);
  // The totals of a job, from its ranks' files or from patterns such as "run.*.json". Throws Error
  // if no file is of use, or if they are of different jobs.
  static Result merge(const std::vector<std::string>& paths);

  // For each name, the record that covers all of the measurement.
  [[nodiscard]] std::vector<ResultRecord> totals() const;
  // A name is as in --fail-if: in any letter case, or as GROUP.NAME. Throws UsageError if the
  // result does not have it. A total that was cut off is unavailable.
  [[nodiscard]] ResultRecord total(const std::string& name) const;
  // Intervals come first, then runs, ranks and hosts, and last the totals with their parts.
  void for_each_record(const std::function<void(const ResultRecord&)>& take) const;

  // Empty if only a process, CPUs or a cgroup were measured.
  std::vector<std::string> command;
  // Nothing if the file does not say.
  std::optional<int> exit_code;
  // "host", "cpu", "microarchitecture" and "kernel".
  ResultFields machine;
  // Under a launcher, unless it is merged.
  std::optional<int> rank;
  // What -I was given, and the number of runs of -r.
  std::optional<double> interval_s;
  std::size_t runs = 0;
  // False if a timeline was cut off, or if ranks are missing, repeated or damaged. A note says so.
  bool complete = true;
  std::vector<std::string> notes;

 private:
  struct [[gnu::visibility("hidden")]] Saved;
  explicit Result(std::shared_ptr<const Saved> saved);
  [[nodiscard]] const Saved& saved() const;

  std::shared_ptr<const Saved> saved_;
};

}  // namespace pm
#pragma GCC visibility pop
