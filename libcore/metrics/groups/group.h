// A group of metrics, as its file gives it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metrics/formula/formula.h"

namespace pm {

inline constexpr std::size_t group_file_limit_bytes = std::size_t{1} << 20;
inline constexpr std::size_t group_metric_limit = 256;

struct GroupMetric {
  std::string name;
  Formula formula;
  std::string unit;
  std::string help;
  // An earlier metric. This one is used only on CPUs that cannot give that.
  std::string fallback_for;
  int line = 0;
  // What to bear in mind on this machine.
  std::string caveat;
  // Whether it is left out, with all that uses it, where the cgroup does not keep its events.
  bool is_optional = false;
  // Whether it is there only for other metrics, and is not shown.
  bool is_operand = false;
  // As in Definition.
  std::string parent;
  std::string threshold;
};

struct GroupVerdict {
  Formula condition;
  std::string text;
  int line = 0;
};

// A line of a LIKWID file's EVENTSET.
struct GroupCounter {
  // As formulas name it: "PMC0".
  std::string name;
  std::string event;
  // "THRESHOLD=0x2"
  std::vector<std::string> options;
};

struct Group {
  std::string name;
  std::string summary;
  // How to read the result.
  std::string description;
  std::vector<GroupMetric> metrics;
  std::vector<GroupVerdict> verdicts;
  std::string file;
  // Only in LIKWID's files, whose formulas name these and not events.
  std::vector<GroupCounter> counters;
  bool needs_smt_off = false;
};

// Throws UsageError, naming the file, the line and the metric.
Group parse_group(std::string_view text, const std::string& file);

// Whether results use the name for their own records.
bool is_reserved_name(std::string_view name);

}  // namespace pm
