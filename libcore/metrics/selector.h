// Collects what the user asks for: events, groups and one-off metrics.
#pragma once

#include "metrics/binder.h"
#include "metrics/groups/group.h"

namespace pm {

// Whether it is cpus_busy, clock, ipc or branch_miss_ratio, in any letter case.
bool is_default_metric(std::string_view name);
// perf's name for the elapsed time, with any modifiers, which change nothing.
bool is_duration_time(std::string_view name);

// Each call throws UsageError for a name that is unknown or malformed.
class Selector {
 public:
  Selector(Catalog& catalog, const Target& target)
      : binder_{catalog, target}, target_kind_{target.kind} {}

  // An -e list, of events and quantities.
  void add_events(const std::string& list);
  // With `short_intervals`, the events of process accounting get only totals, since they are too
  // coarse and too slow to read that often.
  void add_default_events(bool short_intervals);
  // Names or paths, between commas.
  void add_groups(const std::string& list);
  void add_group(const Group& group);
  // NAME=FORMULA, or the name of a default metric. Naming one of those adds its events.
  void add_metric(const std::string& assignment);
  // One event or quantity that a condition names. Its errors speak of an operand.
  void add_operand(const std::string& name);
  // Those of cpus_busy, clock, ipc and branch_miss_ratio whose events were asked for by name.
  void add_default_metrics();

  [[nodiscard]] const Selection& selection() { return binder_.selection(); }
  Selection take() { return std::move(binder_.selection()); }

 private:
  bool is_shown(const std::string& name);
  void claim_name(const std::string& name, const std::string& typed);
  void add_default_metric(const std::string& name, const std::string& unit,
                          const std::string& formula);
  // Adds nothing unless its events were asked for by name.
  void add_default_metric(const std::string& name);
  // Adds the events that it lacks too.
  void require_default_metric(const std::string& name);

  Binder binder_;
  TargetKind target_kind_;
  int braces_ = 0;
  // What each name in the results was typed as.
  std::map<std::string, std::string> spellings_;
  std::map<std::string, std::string> group_files_;
  // The metrics that a one-off metric can name.
  Binder::Locals metrics_;
  // The groups' metrics again, as GROUP.NAME.
  Binder::Locals with_groups_;
};

}  // namespace pm
