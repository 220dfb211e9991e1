// Opens an event set: its names, its counters, and the ways in which they will be read.
#include <algorithm>

#include "base/text.h"
#include "metrics/groups/library.h"
#include "metrics/schedule/schedule.h"
#include "metrics/selector.h"
#include "os/library_lock.h"
#include "pm/error.h"
#include "process/process.h"
#include "runtime/counters/thread_cells.h"
#include "runtime/event_set/live_set.h"
#include "runtime/program_arena.h"
#include "sources/event_list.h"

#include "topology/cpu_expression.h"

namespace pm {
namespace {

Target target_of(const SetSubject& subject, Machine& machine) {
  if (subject.cpus) {
    CpuList cpus = select_cpus(*subject.cpus, machine.root(), CpuUse::observe);
    std::ranges::sort(cpus);
    return {.kind = TargetKind::cpus, .cpus = std::move(cpus)};
  }
  const pid_t pid = subject.process.value_or(0);
  if (pid != 0 && pid != ::getpid()) return {TargetKind::process, (ProcessWatch{pid}, pid)};
  return {.kind = TargetKind::process, .pid = ::getpid(), .arena = program_arena()};
}

// Values are looked up by name, so a metric that shares its name with another value gets its
// group's.
void tell_namesakes_apart(Selection& selection) {
  const auto is_namesake = [&](Item own, Item other) {
    if (selection.name_of(own) != selection.name_of(other)) return false;
    return other.kind != Item::Kind::metric ||
           selection.metrics[own.index].formula.text() !=
               selection.metrics[other.index].formula.text() ||
           events_behind(selection, own) != events_behind(selection, other);
  };
  std::vector<Metric*> unclear;
  for (const Item own : selection.shown) {
    if (own.kind == Item::Kind::metric && !selection.metrics[own.index].group.empty() &&
        std::ranges::any_of(selection.shown, [&](Item other) { return is_namesake(own, other); }))
      unclear.push_back(&selection.metrics[own.index]);
  }
  for (Metric* metric : unclear)
    metric->name = GroupedName{metric->group, metric->name}.qualified();
}

Selection select_for_set(std::string_view names, Catalog& catalog, const Target& target) {
  Selector selector{catalog, target};
  std::vector<std::string> events;
  // Events that were added only for a default metric.
  std::vector<std::size_t> operands;
  const auto add_events = [&] {
    if (!events.empty()) selector.add_events(join(std::exchange(events, {}), ","));
  };
  for (const std::string_view piece : split_unquoted(names, ',')) {
    if (names_group(piece)) {
      add_events();
      selector.add_groups(std::string{piece});
    } else if (equal_ignoring_case(piece, "elapsed")) {
      add_events();
      selector.add_events("duration_time");
    } else if (is_default_metric(piece)) {
      add_events();
      const std::size_t before = selector.selection().shown.size();
      selector.add_metric(std::string{piece});
      for (std::size_t i = before; i + 1 < selector.selection().shown.size(); ++i)
        operands.push_back(i);
    } else if (!piece.empty()) {
      events.emplace_back(piece);
    }
  }
  add_events();
  Selection selection = schedule(selector.take(), catalog.machine(), false);
  for (; !operands.empty(); operands.pop_back())
    selection.shown.erase(selection.shown.begin() + static_cast<std::ptrdiff_t>(operands.back()));
  for (Metric& metric : selection.metrics) {
    if (metric.name == "duration_time" && !contains(names, metric.name)) metric.name = "elapsed";
  }
  if (selection.shown.empty())
    throw UsageError{"an event set needs an event or a group", "pm-list events lists them"};
  if (selection.shown.size() > PM_MAX_VALUES) {
    throw UsageError{fmt::format("'{:.80}' gives {} values, and a set holds {}", names,
                                 selection.shown.size(), PM_MAX_VALUES),
                     "use several sets"};
  }
  tell_namesakes_apart(selection);
  return selection;
}

}  // namespace

LiveSet::LiveSet(std::string_view names, const SetSubject& subject)
    : process_{::getpid()}, machine_{Sysroot::from_environment()}, catalog_{machine_} {
  // libpfm4 and hwloc are not for several threads at once.
  const LibraryLock lock;
  target_ = target_of(subject, machine_);
  selection_ = select_for_set(names, catalog_, target_);
  const Events& events = selection_.events;
  if (subject.cpus) cover_sockets(target_, events, machine_);
  size_ = selection_.shown.size();
  if (!subject.process && !subject.cpus) open_thread_counters();
  entries_by_event_ = plan_.entries_by_event(events.size());
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (!events[i].problem && entries_by_event_[i].empty()) metered_.push_back(i);
  }
  now_ = base_ = increases_ = std::vector<std::uint64_t>(plan_.words());
  totals_ = TallyTable{events.size()};
  event_values_.resize(events.size());
  metric_values_.resize(selection_.metrics.size());
  reason_texts_.resize(size_);
  last_values_.resize(size_);
  pools_.resize(events.size());
  held_back_.resize(size_);
  reads_ = &own_cell(OwnCounter::set_reads);
  add_to(own_cell(OwnCounter::sets_opened), 1);

  // A first round finds what cannot be counted, and takes a read's page faults and allocations.
  start();
  stop(nullptr);
  state_ = State::idle;
  find_direct_values();
}

LiveSet::~LiveSet() = default;

void LiveSet::open_thread_counters() {
  Events& events = selection_.events;
  std::vector<std::size_t> own = events_where(events, counts_per_thread);
  // It stays open meanwhile, since closing the last counter of a tracepoint is slow.
  Notes unused;
  const Meters trial = catalog_.open(events, own, Target{}, unused);
  std::erase_if(own, [&](std::size_t index) { return events[index].problem.has_value(); });
  plan_ = plan_thread(events, own, Pinning::where_needed, machine_.pmus());
  counters_.emplace(plan_);

  for (const std::size_t index : own) {
    if (std::ranges::count(plan_.entries, index, &ThreadEntry::event) > 0) continue;
    events[index].problem = {"on a hybrid CPU, one kind of core's event cannot be multiplexed",
                             "put fewer events into the set"};
  }
  for (const ThreadEntry& entry : plan_.entries) {
    const int error = counters_->groups()[entry.group].error;
    if (error != 0 && entry.event != no_event)
      events[entry.event].problem = thread_counter_problem(error);
  }
}

void LiveSet::find_direct_values() {
  if (!counters_ ||
      std::ranges::any_of(counters_->groups(), [](const auto& group) { return group.fd < 0; }))
    return;
  const auto problems = foreseeable_problems(selection_);
  std::vector<DirectValue> direct;
  for (const Item each : selection_.shown) {
    const bool is_event = each.kind == Item::Kind::event;
    if (const auto& problem =
            is_event ? selection_.events[each.index].problem : problems[each.index]) {
      direct.push_back({.reason = lasting_text(*problem)});
      continue;
    }
    if (!is_event || entries_by_event_[each.index].size() != 1) return;
    const ThreadEntry& entry = plan_.entries[entries_by_event_[each.index][0]];
    const bool is_time = selection_.events[each.index].unit == "s";
    if (entry.scale != (is_time ? 1e-9 : 1)) return;
    CounterPage* const* pages = counters_->groups()[entry.group].pages;
    direct.push_back(
        {.word = entry.word,
         .divisor = is_time ? 1e9 : 1,
         .page = pages == nullptr
                     ? nullptr
                     : pages[entry.word - counters_->groups()[entry.group].first_count_word],
         .group = entry.group});
  }
  direct_ = std::move(direct);
}

ThreadPlan LiveSet::region_plan() {
  std::vector<std::size_t> own;
  for (std::size_t event = 0; event < entries_by_event_.size(); ++event) {
    if (!entries_by_event_[event].empty()) own.push_back(event);
  }
  return plan_thread(selection_.events, own, Pinning::where_possible, machine_.pmus());
}

std::string LiveSet::read_path() {
  std::vector<std::string> ways;
  for (const ThreadCounters::Group& group :
       counters_ ? counters_->groups() : std::span<ThreadCounters::Group>{}) {
    if (group.error != 0) continue;
    const ThreadEntry::Way way = group.entries[0].way;
    const bool registers =
        group.pages != nullptr && ThreadCounters::read_registers(group, now_.data());
    ways.emplace_back(way == ThreadEntry::Way::usage       ? "getrusage()"
                      : way == ThreadEntry::Way::cpu_clock ? "clock_gettime()"
                      : registers                          ? counter_register_way
                                                           : "read()");
  }
  for (const std::size_t event : metered_) {
    const std::string way = fmt::format("the {} source", selection_.events[event].source->name);
    if (std::ranges::count(ways, way) == 0) ways.push_back(way);
  }
  return ways.empty() ? "the clock" : join(ways, " + ");
}

}  // namespace pm
