// A measurement as one flat list of records, with what is needed to read it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/source_traits.h"
#include "model/target.h"
#include "model/value.h"
#include "os/clock.h"
#include "process/launcher.h"

namespace pm {

// The `time` of a region's metrics where that is not elapsed: the time in which any thread was
// inside a region of the whole process, and that over which socket-wide events were counted.
inline constexpr const char* time_inside_name = "time_inside";
inline constexpr const char* socket_time_name = "socket_time";

struct Definition {
  enum class Kind { total, level, metric };

  std::string name;
  Kind kind{};
  std::string unit;
  std::string group;

  // Of an event.
  SourceName source;
  Aggregate aggregate = Aggregate::sum;
  std::optional<Aggregate> over_devices;
  Scope scope = Scope::target;
  std::size_t pass = 0;

  // Of a metric.
  std::string formula;
  // The definitions that the formula names.
  std::vector<std::size_t> operands;
  std::map<std::string, double> constants;
  std::string help;
  std::string caveat;

  bool user_only = false;
  // Whether it comes from a simulator, or is computed from what does.
  bool simulated = false;
  // Whether it counts things or bytes, so that a whole value is written as an integer.
  bool is_count = false;
  // Whether it was known from the start to be unavailable.
  bool never_available = false;
  // Whether intervals leave it out.
  bool total_only = false;
  // The definition that a table shows it beside.
  std::optional<std::size_t> beside;
  // In a top-down tree: the name of the metric that it is a part of, or empty at the top.
  std::string parent;
  // In a top-down tree: a condition on its group's metrics, which holds if it deserves attention.
  std::string threshold;

  [[nodiscard]] bool is_in_tree() const { return !threshold.empty(); }
  [[nodiscard]] const SourceTraits& traits() const { return *source.traits; }
  // These two names are reserved, and are all that a file from another program says about them.
  [[nodiscard]] bool is_elapsed() const { return name == "elapsed"; }
  [[nodiscard]] bool is_call_count() const { return name == "calls"; }
  [[nodiscard]] bool is_region_time() const {
    return kind != Kind::metric && (name == time_inside_name || name == socket_time_name);
  }
  // A region has only those sockets of a machine on which it ran.
  [[nodiscard]] Scope scope_in(const Part& part) const {
    return part.region.empty() ? scope : std::min(scope, Scope::socket);
  }
  // Whether it grows with time, so that a chart shows it per second and a short interval is no dip.
  [[nodiscard]] bool is_drawn_as_rate() const {
    return kind == Kind::total || (kind == Kind::metric && is_count);
  }
};

// How a value varied over the runs of -r.
struct Spread {
  // The runs that had the value. If some did not, its mean is an estimate.
  std::size_t runs = 0;
  Number min = 0;
  Number max = 0;
  // One run has neither. `ci95` is the half-width of the mean's 95 % interval, by Student's t.
  std::optional<double> stddev;
  std::optional<double> ci95;
};

// A member of a merged job: a rank, or if `rank` is empty, all ranks of a host.
struct RankOrHost {
  std::optional<int> rank;
  std::string host;

  [[nodiscard]] Dimension dimension() const { return rank ? Dimension::rank : Dimension::host; }
};

struct LoadBalance;
class Job;

struct Record {
  std::size_t definition = 0;
  // Into RecordSet::parts.
  std::size_t part = 0;
  Value value;
  // A constant, or owned by the RecordStore that the record comes from.
  const Warning* warning = nullptr;
  // Few records have the rest, so they are held apart.
  // Only in the totals of -r, where `value` is the mean.
  std::shared_ptr<const Spread> spread;
  // Only in totals: the same record's value in --baseline, if it is available there.
  std::shared_ptr<const Value> baseline;
  // Only in merged totals.
  std::shared_ptr<const LoadBalance> balance;

  // Since the baseline, as a fraction of it: 0.02 is 2 % more. Nothing for a rise from zero.
  [[nodiscard]] std::optional<double> change() const {
    if (!baseline || !value.available()) return std::nullopt;
    const Number base = baseline->number;
    if (base == 0) return value.number == 0 ? std::optional{0.0} : std::nullopt;
    return static_cast<double>((value.number - base) / (base < 0 ? -base : base));
  }
  [[nodiscard]] bool change_is_estimate() const {
    return value.status == Status::estimated || baseline->status == Status::estimated;
  }
};

struct Interval {
  Duration end{};
  Duration length{};
};

// The records of one interval, one run, or the whole measurement. The first part is all of the
// target. Regions come last: outer before inner, each followed by its threads. In a saved result,
// records can be in any order and any can be missing, even elapsed.
struct RecordSet {
  std::optional<Interval> interval;
  std::vector<Part> parts;
  std::vector<Record> records;
  // Set in Outcome::runs; the first is 1.
  std::optional<std::size_t> run;
  // Set in the record sets of Outcome::job.
  std::optional<RankOrHost> member;

  // The definition's record for all of the target, or null.
  [[nodiscard]] const Record* total_of(std::size_t definition) const {
    for (const Record& record : records) {
      if (record.part == 0 && record.definition == definition) return &record;
    }
    return nullptr;
  }
  // The number in that record, or zero if it is missing or unavailable.
  [[nodiscard]] Number number_of(std::size_t definition) const {
    const Record* record = total_of(definition);
    return record != nullptr && record->value.available() ? record->value.number : 0;
  }
};

struct MachineInfo {
  std::string host;
  std::string cpu;
  std::string microarchitecture;
  std::string kernel;
};

struct Header {
  std::vector<std::string> command;
  MachineInfo machine;
  TargetKind target = TargetKind::command;
  // Only the field that belongs to the kind of target is set.
  pid_t pid = 0;
  // In place of `pid`, where the target is several processes or a tree.
  std::vector<pid_t> pids;
  bool tree = false;
  CpuList cpus;
  std::string cgroup;
  // The sockets that socket-wide events cover. Empty for all.
  std::vector<int> sockets;
  // Set under a launcher, and not in a merged result.
  std::optional<Rank> rank;

  Dimension split = Dimension::none;
  std::optional<Duration> interval;
  // The first is elapsed.
  std::vector<Definition> definitions;
  // The definitions that were asked for, in order.
  std::vector<std::size_t> shown;
  std::map<std::string, std::string> group_summaries;
  // Whether it is read from a file, so that all intervals come at once.
  bool replayed = false;

  // Whether the report of a merged result lists the ranks, or the hosts: --per can leave only one.
  [[nodiscard]] bool lists(Dimension ranks_or_hosts) const {
    return dimension_info(split).origin != Origin::merge || split == ranks_or_hosts;
  }
};

struct Verdict {
  std::string group;
  std::string text;
};

// What the target spent most of its time on.
struct MainCost {
  // One of the words of groups/rules/main-cost.json, such as "blocked".
  std::string cause;
  // The finding, which ends in `next`.
  std::string text;
  // The command that tells more.
  std::string next;
};

// A condition of --fail-if, and whether it held.
struct Check {
  std::string condition;
  // Non-zero if the condition held, which is a failure. Unavailable is an error.
  Value held;
  // The values that it was decided on, as in "ipc = 1.21".
  std::string detail;
  // A sentence, if the noise of the runs casts doubt on the outcome.
  std::string noise;
  // In a comparison: it is true in a part of the interval, and so did not hold.
  bool undecided = false;

  [[nodiscard]] bool failed() const { return held.available() && held.number != 0; }
};

struct Outcome {
  int exit_code = 0;
  Notes notes;
  std::vector<Verdict> verdicts;
  std::optional<MainCost> main_cost;

  // False if a saved result does not say; `exit_code` must then not be shown.
  bool exit_code_known = true;
  // A saved timeline ended early, so some or all totals are missing. A note says so.
  bool cut_off = false;
  // A signal asked pm-stat to end. It is not saved.
  bool interrupted = false;

  // With -r: each run, whose records use the header's definitions. The totals are their means.
  // There are then no intervals.
  std::vector<RecordSet> runs;
  std::size_t warmup_runs = 0;

  // The ranks and hosts that the totals are merged from, or null.
  std::shared_ptr<const Job> job;

  // The file of --baseline, or empty.
  std::string baseline;
  std::vector<Check> checks;
};

// The words that files have for each enumerator.
inline constexpr std::array status_names{"counted", "estimated", "unavailable"};
inline constexpr std::array scope_names{"target", "command", "cgroup",
                                        "device", "socket",  "machine"};
inline constexpr std::array kind_names{"total", "level", "metric"};
inline constexpr std::array aggregate_names{"sum", "max", "mean", "last"};
inline constexpr std::array target_names{"command", "process", "cpus", "cgroup"};

// Takes a measurement as it unfolds: begin, each interval if there are any, end.
class Sink {
 public:
  virtual ~Sink() = default;

  // The header lives until the end. What a program reveals only by running, its regions' calls and
  // its counters, may add to `definitions` and `shown` between the last interval and the end.
  virtual void begin(const Header& header) = 0;
  virtual void interval(const RecordSet& record_set) = 0;
  virtual void end(const RecordSet& totals, const Outcome& outcome) = 0;
};

}  // namespace pm
