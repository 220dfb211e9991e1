#include "measure/live_set.h"

#include <algorithm>
#include <set>

#include "measure/schedule.h"
#include "metrics/group_library.h"
#include "metrics/selector.h"
#include "os/immortal.h"
#include "os/library_lock.h"
#include "os/process.h"
#include "os/text.h"
#include "pm/error.h"
#include "sources/app/program_board.h"
#include "sources/app/thread_cells.h"
#include "sources/event_list.h"
#include "topology/cpu_domains.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

// Values are copied about, and may outlive their set.
const char* lasting_text(const std::string& text) {
  static auto& texts = immortal(std::set<std::string>{});
  const LibraryLock lock;
  return texts.insert(text).first->c_str();
}

Target target_of(const SetSubject& subject, Machine& machine) {
  if (subject.cpus) {
    CpuList cpus = select_cpus(*subject.cpus, machine.root(), CpuUse::observe);
    std::ranges::sort(cpus);
    return {.kind = TargetKind::cpus, .cpus = std::move(cpus)};
  }
  const pid_t pid = subject.process.value_or(0);
  if (pid != 0 && pid != ::getpid()) return {TargetKind::process, (ProcessWatch{pid}, pid)};
  return {.kind = TargetKind::process, .pid = ::getpid(), .board = program_board()};
}

Selection select_for_set(std::string_view names, Catalog& catalog, const Target& target) {
  Selector selector{catalog, target};
  std::vector<std::string> events;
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
    } else if (!piece.empty()) {
      events.emplace_back(piece);
    }
  }
  add_events();
  Selection selection = schedule(selector.take(), catalog.machine(), false);
  if (selection.shown.empty())
    throw UsageError{"an event set needs an event or a group", "pm-list events lists them"};
  if (selection.shown.size() > PM_MAX_VALUES) {
    throw UsageError{fmt::format("'{:.80}' gives {} values, and a set holds {}", names,
                                 selection.shown.size(), PM_MAX_VALUES),
                     "use several sets"};
  }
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
  if (subject.cpus && std::ranges::count(events, Scope::socket, &Event::scope) > 0)
    target_.socket_cpus = cpus_on_same_sockets(target_.cpus, machine_.topology());
  size_ = selection_.shown.size();
  if (!subject.process && !subject.cpus) open_thread_counters();
  entries_by_event_ = plan_.entries_by_event(events.size());
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (!events[i].problem && entries_by_event_[i].empty()) metered_.push_back(i);
  }
  now_ = base_ = increases_ = std::vector<std::uint64_t>(plan_.words());
  latest_ = sums_ = std::vector<Tally>(events.size());
  event_values_.resize(events.size());
  metric_values_.resize(selection_.metrics.size());
  explained_.resize(size_);
  last_values_.resize(size_);
  reads_ = &own_cell(OwnCounter::set_reads);
  add_to(own_cell(OwnCounter::sets_opened), 1);

  // A first round finds what cannot be counted, and takes a read's page faults and allocations.
  start();
  stop(nullptr);
  state_ = State::idle;
  find_plain_values();
}

LiveSet::~LiveSet() = default;

void LiveSet::open_thread_counters() {
  Events& events = selection_.events;
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (counts_per_thread(events[i])) own.push_back(i);
  }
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

void LiveSet::find_plain_values() {
  if (!counters_ ||
      std::ranges::any_of(counters_->groups(), [](const auto& group) { return group.fd < 0; }))
    return;
  const auto problems = foreseeable_problems(selection_);
  std::vector<Plain> plain;
  for (const Item each : selection_.shown) {
    const bool is_event = each.kind == Item::Kind::event;
    if (const auto& problem =
            is_event ? selection_.events[each.index].problem : problems[each.index]) {
      plain.push_back({.reason = lasting_text(problem->text())});
      continue;
    }
    if (!is_event || entries_by_event_[each.index].size() != 1) return;
    const ThreadEntry& entry = plan_.entries[entries_by_event_[each.index][0]];
    const bool is_time = selection_.events[each.index].unit == "s";
    if (entry.scale != (is_time ? 1e-9 : 1)) return;
    CounterPage* const* pages = counters_->groups()[entry.group].pages;
    plain.push_back(
        {.word = entry.word,
         .divisor = is_time ? 1e9 : 1,
         .page = pages == nullptr
                     ? nullptr
                     : pages[entry.word - counters_->groups()[entry.group].first_count_word],
         .group = entry.group});
  }
  plain_ = std::move(plain);
}

Item LiveSet::item(std::size_t index) const {
  if (index < size_) return selection_.shown[index];
  throw UsageError{fmt::format("the event set has no value {}", static_cast<std::int64_t>(index)),
                   fmt::format("its values are 0 to {}", size_ - 1)};
}

const std::string& LiveSet::name(std::size_t index) const {
  return selection_.name_of(item(index));
}

const std::string& LiveSet::unit(std::size_t index) const {
  const Item own = item(index);
  return own.kind == Item::Kind::event ? selection_.events[own.index].unit
                                       : selection_.metrics[own.index].unit;
}

void LiveSet::require_own_process() const {
  if (thread_token != owner_ && ::getpid() != process_)
    throw UsageError{"this event set belongs to the parent process", "open one after the fork"};
}

void LiveSet::take_snapshot(bool exact_times) {
  for (ThreadCounters::Group& group :
       counters_ ? counters_->groups() : std::span<ThreadCounters::Group>{}) {
    std::uint64_t* now = now_.data();
    if (thread_token != owner_ && group.fd < 0 && group.error == 0) {
      throw UsageError{"only its own thread can use a set with events from process accounting",
                       "open a set in each thread, or one for the process"};
    }
    const bool from_registers =
        thread_token == owner_ && (!exact_times || group.entries[0].pinned) &&
        group.pages != nullptr && ThreadCounters::read_registers(group, now) &&
        (group.entries[0].pinned || now[group.word + 1] == group.known_lost_ns);
    if (!from_registers) counters_->read_from_kernel(group, now);
  }
  now_[0] = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
}

void LiveSet::read_meters() {
  if (meters_.empty()) return;
  samples_.clear();
  for (const auto& meter : meters_) meter->read(samples_);
  for (const std::size_t event : metered_) latest_[event] = {};
  for (const Sample& sample : samples_) {
    if (sample.place.app_split == Split::none) latest_[sample.event].add(sample, false);
  }
  for (const std::size_t event : metered_) {
    // A counter that the program has yet to register leaves no gap.
    const bool early = selection_.events[event].source == "app" && latest_[event].has_problem();
    if (!early) sums_[event].append(latest_[event], Aggregate::sum, Duration{1});
  }
}

void LiveSet::rebase() {
  base_ = now_;

  for (const std::size_t event : metered_) sums_[event] = {};
  if (!counters_) return;
  for (ThreadCounters::Group& group : counters_->groups()) {
    if (group.fd >= 0) group.known_lost_ns = base_[group.word + 1] - base_[group.word + 2];
  }
  for (Plain& plain : plain_) {
    plain.base = base_[plain.word];
    if (plain.page != nullptr) plain.lost_ns = counters_->groups()[plain.group].known_lost_ns;
  }
}

Value LiveSet::event_value(std::size_t event) {
  const Event& own = selection_.events[event];
  if (own.problem)
    return event_values_[event].available() ? unavailable(*own.problem) : event_values_[event];
  const auto& entries = entries_by_event_[event];
  if (entries.empty()) {
    const bool latest = own.aggregate != Aggregate::sum || latest_[event].has_problem();
    return (latest ? latest_ : sums_)[event].value(own);
  }
  for (const std::size_t entry : entries) {
    if (const int error = counters_->groups()[plan_.entries[entry].group].error; error != 0)
      return unavailable(thread_counter_problem(error));
  }
  Tally tally;
  tally.add({.reading = thread_reading(plan_, entries, increases_)}, false);
  return tally.value(own);
}

void LiveSet::evaluate(pm_value* values) {
  std::ranges::transform(now_, base_, increases_.begin(), std::minus{});
  for (std::size_t i = 0; i < event_values_.size(); ++i) event_values_[i] = event_value(i);
  const auto value_of = [this](Item each) -> const Value& {
    return (each.kind == Item::Kind::event ? event_values_ : metric_values_)[each.index];
  };
  for (std::size_t i = 0; i < metric_values_.size(); ++i) {
    const Metric& metric = selection_.metrics[i];
    const auto operand_value = [&](std::size_t index) {
      const Operand& operand = metric.operands[index];
      if (operand.kind == Operand::Kind::item) return value_of(operand.item);
      return counted(operand.kind == Operand::Kind::time ? increases_[0] / 1e9L : operand.constant);
    };
    // By reference, it fits in a std::function without allocation.
    metric_values_[i] = metric.formula.evaluate(std::cref(operand_value));
  }
  for (std::size_t i = 0; i < size_; ++i) {
    const Value& value = value_of(selection_.shown[i]);
    if (!value.available()) {
      Explained& known = explained_[i];
      if (known.problem != value.problem)
        known = {value.problem, lasting_text(value.problem->text())};
      values[i] = absent(known.text);
      continue;
    }
    values[i] = {static_cast<double>(value.number),
                 nearest_integer(unit(i) == "s" ? value.number * 1e9L : value.number),
                 value.coverage, nullptr,
                 value.status == Status::estimated ? PM_ESTIMATED : PM_COUNTED};
  }
}

void LiveSet::start() {
  require_own_process();
  if (state_ == State::running)
    throw UsageError{"the event set is already running", "stop it first, or reset it"};
  if (!metered_.empty()) {
    const LibraryLock lock;
    Notes unused;
    meters_ = catalog_.open(selection_.events, metered_, target_, unused);
    for (const auto& meter : meters_) meter->start();
  }
  if (counters_) counters_->enable();
  take_snapshot(true);
  rebase();
  state_ = State::running;
  if (plain_.empty()) return;
  quick_thread_ = owner_;
  const auto in_register = [](const Plain& plain) {
    return plain.page != nullptr || plain.reason != nullptr;
  };
  if (std::ranges::all_of(plain_, in_register)) register_thread_ = owner_;
}

void LiveSet::read(pm_value* values) {
  if (state_ == State::idle)
    throw UsageError{"the event set has not been started", "start it first"};
  if (state_ == State::stopped) {
    std::ranges::copy(last_values_, values);
    return;
  }
  require_own_process();
  take_snapshot(false);
  read_meters();
  evaluate(values);
  add_to(thread_token == owner_ ? *reads_ : own_cell(OwnCounter::set_reads), 1);
}

void LiveSet::stop(pm_value* values) {
  require_own_process();
  if (state_ != State::running) throw UsageError{"the event set is not running", "start it first"};
  take_snapshot(false);
  if (counters_) counters_->disable();
  for (const auto& meter : meters_) meter->stop();
  read_meters();
  evaluate(last_values_.data());
  meters_.clear();
  state_ = State::stopped;
  quick_thread_ = register_thread_ = UINT64_MAX;
  if (values != nullptr) read(values);
}

void LiveSet::reset() {
  require_own_process();
  if (state_ != State::running) {
    state_ = State::idle;
    return;
  }
  read_meters();
  take_snapshot(true);
  rebase();
}

void LiveSet::accumulate(pm_value* sums) {
  require_own_process();
  for (const Item each : selection_.shown) {
    const bool adds_up = each.kind == Item::Kind::event
                             ? selection_.events[each.index].aggregate == Aggregate::sum
                             : selection_.metrics[each.index].role == Metric::Role::quantity ||
                                   selection_.metrics[each.index].formula.text() == "time";
    if (adds_up) continue;
    throw UsageError{
        fmt::format("'{}' is a ratio or a level, which do not add up", selection_.name_of(each)),
        "accumulate a set of its events, or read without resetting"};
  }
  if (state_ == State::running) {
    // One snapshot ends this stretch and begins the next, so that nothing falls between them.
    take_snapshot(true);
    read_meters();
    evaluate(last_values_.data());
    rebase();
  } else if (std::exchange(state_, State::idle) == State::idle) {
    throw UsageError{"the event set has not been started", "start it first"};
  }
  for (std::size_t i = 0; i < size_; ++i) {
    pm_value& sum = sums[i];
    const pm_value& more = last_values_[i];
    if (sum.status == PM_UNAVAILABLE) continue;
    sum = more.status == PM_UNAVAILABLE
              ? more
              : pm_value{sum.number + more.number, sum.count + more.count,
                         std::min(sum.status == PM_COUNTED ? 1 : sum.coverage, more.coverage),
                         nullptr, std::max(sum.status, more.status)};
  }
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
    const std::string way = fmt::format("the {} source", selection_.events[event].source);
    if (std::ranges::count(ways, way) == 0) ways.push_back(way);
  }
  return ways.empty() ? "the clock" : join(ways, " + ");
}

}  // namespace pm
