#include "metrics/selector.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "metrics/groups/library.h"
#include "metrics/likwid/group.h"
#include "model/names.h"
#include "os/files.h"
#include "pm/error.h"
#include "sources/event_list.h"
#include "sources/perf/names/modifiers.h"

namespace pm {
namespace {

constexpr std::array default_metric_names{"cpus_busy", "clock", "ipc", "branch_miss_ratio"};

std::string default_event_list(const Target& target, Catalog& catalog) {
  std::string list = target.kind == TargetKind::cpus
                         ? "cpu-clock,sys::busy-time"
                         : "task-clock,proc::user-time,proc::system-time";
  if (target.follows_tasks()) list += ",proc::max-rss";
  if (target.kind == TargetKind::cgroup) {
    list += ",proc::rss,proc::read-bytes,proc::write-bytes";
    for (const Event& event : catalog.resolve("cgroup::*")) {
      if (event.unit == "s" && catalog.can_count(event.name, target)) list += "," + event.name;
    }
  }
  list += ",page-faults,context-switches";
  // A counter for each new process would slow a build more than all the rest does.
  if (target.split != Dimension::process) list += ",cpu-migrations";
  return list + ",cycles,instructions,branches,branch-misses";
}

void refuse_metric_or_group(const std::string& name) {
  if (is_default_metric(name))
    throw UsageError{fmt::format("unknown event '{}': it is a metric", name),
                     "ask for it with --metric " + name};
  if (names_group(name))
    throw UsageError{fmt::format("unknown event '{}': it is a group", name),
                     "ask for it with -g " + name};
}

}  // namespace

bool is_duration_time(std::string_view name) { return names_tool_event(name, "duration_time"); }

bool is_default_metric(std::string_view name) {
  return std::ranges::count(default_metric_names, lowercase(name)) > 0;
}

bool Selector::is_shown(const std::string& name) {
  const auto item = binder_.find_known(name);
  return item && std::ranges::count(binder_.selection().shown, *item) > 0;
}

void Selector::claim_name(const std::string& name, const std::string& typed) {
  if (is_reserved_name(name)) {
    throw UsageError{fmt::format("'{}' cannot be named '{}': that name is reserved", typed, name),
                     "choose another name"};
  }
  const std::string& earlier = spellings_.try_emplace(name, typed).first->second;
  if (earlier != typed) {
    throw UsageError{fmt::format("'{}' and '{}' are both named '{}'", earlier, typed, name),
                     "give each its own name"};
  }
}

void Selector::add_events(const std::string& list) {
  auto& shown = binder_.selection().shown;
  const auto listed = parse_event_list(list);
  for (const auto& [name, braces] : listed) {
    // Every report has the elapsed time, which perf calls duration_time.
    if (equal_ignoring_case(name, "elapsed")) continue;
    if (is_duration_time(name)) {
      shown.push_back(
          binder_.add_metric({.name = name, .formula = Formula{"time"}, .unit = "s"}, {}));
      continue;
    }
    if (auto quantity = binder_.resolve_quantity(name)) {
      claim_name(name, name);
      shown.push_back(binder_.add_quantity(std::move(*quantity)));
      continue;
    }
    Events events = binder_.resolve_events(name);
    if (events.empty()) {
      refuse_metric_or_group(name);
      binder_.refuse_unknown("event", name, {});
    }
    for (Event& event : events) {
      claim_name(event.name, has_wildcard(name) ? event.name : name);
      const bool weak = event.grouping && event.grouping->weak;
      event.grouping = braces ? std::optional{Grouping{braces_ + *braces, weak}} : std::nullopt;
      shown.push_back(binder_.add_named_event(std::move(event)));
    }
  }
  braces_ += static_cast<int>(listed.size());
}

void Selector::add_default_events(bool short_intervals) {
  add_events(default_event_list(binder_.target(), binder_.catalog()));
  for (Event& event : binder_.selection().events)
    event.total_only = short_intervals && event.source->is_accounting;
}

void Selector::add_operand(const std::string& name) {
  if (!binder_.resolve_quantity(name)) {
    const Events events = binder_.resolve_events(name);
    if (events.empty())
      binder_.refuse_unknown("operand", name,
                             {default_metric_names.begin(), default_metric_names.end()});
    if (events.size() > 1)
      throw UsageError{fmt::format("'{}' names several events", name),
                       "name one, such as " + events[0].name};
  }
  add_events(name);
}

void Selector::add_groups(const std::string& list) {
  const auto add_named = [this](std::string_view name) {
    add_group(find_group(std::string{name}, binder_.catalog(), binder_.target()));
  };
  if (!contains(list, ",") || path_exists(list)) return add_named(list);
  if (list.find_first_not_of(", ") == std::string::npos)
    throw UsageError{"-g names no group", "pm-list groups lists them"};
  for (const auto name : split(list, ',')) {
    if (!trim(name).empty()) add_named(trim(name));
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a translated group has no counters.
void Selector::add_group(const Group& group) {
  if (!group.counters.empty()) return add_group(translate_likwid_group(group, binder_));
  Selection& selection = binder_.selection();
  if (!selection.group_summaries.try_emplace(group.name, group.summary).second) {
    if (group_files_[group.name] == group.file) return;
    throw UsageError{fmt::format("two different groups are named {}", group.name),
                     "rename one in its file"};
  }
  group_files_[group.name] = group.file;

  Binder::Locals locals;
  const auto add = [&](Metric metric, int line) {
    const std::string subject = metric.role == Metric::Role::verdict
                                    ? "a verdict"
                                    : fmt::format("metric '{}'", metric.name);
    try {
      metric.group = group.name;
      return binder_.add_metric(std::move(metric), locals);
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("{}:{}: in {}: {}", group.file.empty() ? group.name : group.file,
                                   line, subject, error.what()),
                       error.remedy()};
    }
  };
  std::set<std::string> left_out;
  const auto lacks_operand = [&](const Formula& formula, bool is_optional) {
    return std::ranges::any_of(formula.operands(), [&](const std::string& name) {
      return left_out.contains(lowercase(name)) ||
             (is_optional && !binder_.catalog().can_count(name, binder_.target()));
    });
  };
  for (const GroupMetric& each : group.metrics) {
    if (lacks_operand(each.formula, each.is_optional)) {
      left_out.insert(lowercase(each.name));
      continue;
    }
    const Item item = add({.name = each.name,
                           .formula = each.formula,
                           .unit = each.unit,
                           .help = each.help,
                           .caveat = each.caveat,
                           .parent = each.parent,
                           .threshold = each.threshold},
                          each.line);
    const bool needless = !each.fallback_for.empty() &&
                          (binder_.is_undefined(item) ||
                           (!left_out.contains(lowercase(each.fallback_for)) &&
                            !binder_.is_undefined(locals.at(lowercase(each.fallback_for)))));
    locals[lowercase(each.name)] = item;
    if (needless || each.is_operand) continue;
    selection.shown.push_back(item);
    metrics_.try_emplace(lowercase(each.name), item);
    with_groups_.try_emplace(lowercase(GroupedName{group.name, each.name}.qualified()), item);
  }
  for (const GroupVerdict& each : group.verdicts) {
    if (lacks_operand(each.condition, false)) continue;
    add({.formula = each.condition, .role = Metric::Role::verdict, .help = each.text}, each.line);
  }
}

void Selector::add_metric(const std::string& assignment) {
  const auto equals = assignment.find('=');
  const std::string name{trim(std::string_view{assignment}.substr(0, equals))};
  if (equals == std::string::npos && is_default_metric(name))
    return require_default_metric(lowercase(name));
  if (equals == std::string::npos || name.empty() ||
      name.find_first_of("{}") != std::string::npos) {
    throw UsageError{fmt::format("--metric '{}' has no name", assignment),
                     "write NAME=FORMULA, as in 'rate={page-faults}/time'"};
  }
  claim_name(lowercase(name), assignment);
  try {
    const Formula formula{assignment.substr(equals + 1)};
    for (const auto& operand : formula.operands()) {
      if (is_default_metric(operand)) require_default_metric(lowercase(operand));
      // A quantity such as l2.misses comes before a group's metric.
      const auto of_group = with_groups_.find(lowercase(operand));
      if (of_group != with_groups_.end() && !binder_.resolve_quantity(operand))
        metrics_.insert(*of_group);
    }
    if (const auto earlier = metrics_.find(lowercase(name));
        earlier != metrics_.end() && binder_.selection().metrics[earlier->second.index].beside)
      throw UsageError{"an earlier formula uses the default metric of that name",
                       "define it first"};
    const Item item = binder_.add_metric({name, formula}, metrics_);
    if (binder_.find_known(name)) throw UsageError{"an event has that name", "choose another name"};
    metrics_[lowercase(name)] = item;
    binder_.selection().shown.push_back(item);
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("in metric '{}': {}", name, error.what()), error.remedy()};
  }
}

void Selector::add_default_metric(const std::string& name, const std::string& unit,
                                  const std::string& formula) {
  if (metrics_.contains(name) || spellings_.contains(name)) return;
  Metric metric{.name = name, .formula = binder_.with_target_times(Formula{formula}), .unit = unit};
  for (const auto& operand : metric.formula.operands()) {
    if (operand != "time" && !is_shown(operand)) return;
  }
  metric.beside = metric.formula.operands()[0] == "time" ? 1 : 0;
  metrics_[name] = binder_.add_metric(std::move(metric), {});
  binder_.selection().shown.push_back(metrics_[name]);
}

void Selector::add_default_metric(const std::string& name) {
  const auto add_ratio = [&](const char* unit, const std::string& part, const char* whole) {
    for (const char* level : {"", ":u", ":k"}) {
      if (binder_.find_known(part + level))
        add_default_metric(name, unit, fmt::format("{{{0}{2}}} / {{{1}{2}}}", part, whole, level));
    }
  };
  if (name == "cpus_busy") {
    add_default_metric(name, "", "cpu_time / time");
    if (target_kind_ != TargetKind::cpus) add_default_metric(name, "", "{cpu-clock} / time");
  } else if (name == "clock") {
    if (binder_.find_known("cycles")) add_default_metric(name, "Hz", "cycles / busy_time");
    if (target_kind_ != TargetKind::cpus && binder_.find_known("cycles:u"))
      add_default_metric(name, "Hz", "{cycles:u} / " + user_time_for_cycles());
  } else if (name == "ipc") {
    add_ratio("", "instructions", "cycles");
  } else {
    add_ratio("share", "branch-misses", "branches");
  }
}

void Selector::require_default_metric(const std::string& name) {
  add_default_metric(name);
  if (metrics_.contains(name) || spellings_.contains(name)) return;
  const Formula needs =
      binder_.with_target_times(Formula{name == "cpus_busy" ? "cpu_time"
                                        : name == "clock"   ? "cycles / busy_time"
                                        : name == "ipc"     ? "instructions / cycles"
                                                            : "{branch-misses} / branches"});
  for (const auto& operand : needs.operands()) {
    if (operand != "time" && !is_shown(operand)) add_events(operand);
  }
  add_default_metric(name);
}

void Selector::add_default_metrics() {
  for (const char* name : default_metric_names) add_default_metric(name);
}

}  // namespace pm
