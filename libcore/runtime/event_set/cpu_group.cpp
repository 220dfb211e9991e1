#include "runtime/event_set/cpu_group.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/groups/library.h"
#include "metrics/schedule/schedule.h"
#include "metrics/selector.h"
#include "model/copy_names.h"
#include "os/descriptors.h"
#include "pm/error.h"
#include "sources/event_list.h"

#include "counting/metric_value.h"

namespace pm {
namespace {

// "page-faults" for "page-faults:PMC0". The kernel chooses the counter anyway.
std::optional<std::string> without_likwid_counter(std::string name) {
  if (name.ends_with(":KERNEL")) name.resize(name.rfind(':'));
  const auto colon = name.rfind(':');
  if (colon == std::string::npos || colon == 0) return std::nullopt;
  const std::string counter = name.substr(colon + 1);
  for (const char* pattern : {"PMC[0-9]*", "FIXC[0-9]*", "SW[0-9]*", "PWR[0-9]*", "TMP[0-9]*"}) {
    if (matches_glob(pattern, counter)) return name.substr(0, colon);
  }
  return std::nullopt;
}

// LIKWID's own meaning comes first. Any other of pm's names may stand before a counter too.
void add_likwid_entry(Selector& selector, const std::string& entry) {
  const std::size_t before = selector.selection().shown.size();
  const auto bare = without_likwid_counter(entry);
  if (const auto counter = entry.find(":PMC");
      !bare && counter != std::string::npos && entry.find_first_of("-/") < counter) {
    throw UsageError{
        fmt::format("'{}' has a LIKWID option, which only LIKWID's own event names take", entry),
        "leave it out, or write the event as cpu/event=…,edge,cmask=…/"};
  }
  const bool may_be_likwids = bare && bare->find_first_of("-.:/") == std::string::npos;
  try {
    selector.add_events(bare && !may_be_likwids ? *bare : entry);
  } catch (const UsageError&) {
    if (!may_be_likwids) throw;
    selector.add_events(*bare);
  }
  if (selector.selection().shown.size() != before + 1)
    throw UsageError{fmt::format("'{}' is not one event", entry), "name each event by itself"};
}

}  // namespace

CpuGroup::CpuGroup(const std::string& text, CpuList cpus)
    : cpus_{std::move(cpus)},
      target_{.kind = TargetKind::cpus, .cpus = cpus_, .split = Dimension::cpu} {
  std::ranges::sort(target_.cpus);
  select(std::string{trim(text)});
  cover_sockets(target_, selection_.events, machine_);
  totals_ = last_ = TallyTable{selection_.events.size()};
}

void CpuGroup::select(const std::string& text) {
  Selector selector{catalog_, target_};
  if (names_group(text)) {
    selector.add_group(group_.emplace(find_group(text, catalog_, target_)));
  } else {
    for (const ListedName& entry : parse_event_list(text)) add_likwid_entry(selector, entry.name);
  }
  selection_ = schedule(selector.take(), machine_, false);
  (group_ ? metrics_ : events_) = selection_.shown;
  for (std::size_t i = 0; group_ && i < selection_.events.size(); ++i) {
    // Scheduling gives some metrics their own copy of an event.
    if (!is_copy_name(selection_.events[i].name)) events_.push_back({Item::Kind::event, i});
  }
  // A LIKWID file's events keep the order of its EVENTSET.
  if (!group_ || group_->counters.empty()) return;
  std::ranges::stable_sort(events_, {}, [this](Item item) {
    const auto parts = split(selection_.name_of(item), ':');
    return std::ranges::find(group_->counters, parts.size() > 1 ? parts[1] : "",
                             &GroupCounter::name);
  });
}

void CpuGroup::probe() {
  start();
  session_.reset();
  const auto problems = foreseeable_problems(selection_);
  std::optional<Error> first;
  for (const Item item : selection_.shown) {
    const auto& problem = item.kind == Item::Kind::event ? selection_.events[item.index].problem
                                                         : problems[item.index];
    if (!problem && !events_behind(selection_, item).empty()) return;
    if (problem && !first) {
      first.emplace(fmt::format("cannot count {}: {}", selection_.name_of(item), problem->cause),
                    problem->remedy);
    }
  }
  if (first) throw Error{*first};
}

void CpuGroup::start() {
  const HighDescriptorScope high_descriptors;
  const CountingSession::Options options{
      events_where(selection_.events, [](const Event&) { return true; }),
      [this](const Place& place, Scope scope) { return cpu_of(place, scope); }};
  Notes unused;
  session_ =
      std::make_unique<CountingSession>(catalog_, selection_.events, target_, options, unused);
  begun_ = Clock::now();
  session_->start();
}

void CpuGroup::read() {
  if (!session_) return;
  const Instant now = Clock::now();
  session_->read();
  end_period(now);
}

void CpuGroup::stop() {
  if (!session_) return;
  const Instant now = Clock::now();
  session_->stop();
  end_period(now);
  session_.reset();
}

// As in LIKWID, what covers a socket or the machine goes to the first of its CPUs.
std::optional<Part> CpuGroup::cpu_of(const Place& place, Scope scope) {
  std::optional<int> socket = place.socket;
  if (!socket && place.cpu && scope == Scope::socket)
    socket = machine_.topology().thread(*place.cpu).socket;
  const auto found = std::ranges::find_if(cpus_, [&](int cpu) {
    return socket ? machine_.topology().thread(cpu).socket == *socket
                  : cpu == place.cpu.value_or(cpu);
  });
  if (found == cpus_.end() || place.app_split != Dimension::none) return std::nullopt;
  return Part{Dimension::cpu, static_cast<int>(found - cpus_.begin())};
}

void CpuGroup::end_period(Instant now) {
  last_length_ = now - std::exchange(begun_, now);
  length_ += last_length_;
  session_->tally(totals_, last_length_);
  last_ = session_->latest();
}

// NOLINTBEGIN(misc-no-recursion): a metric's operands come before it.
Value CpuGroup::value(Item item, std::size_t cpu, bool last) const {
  if (cpu >= cpus_.size()) throw UsageError{"the group has no such CPU"};
  if (item.kind == Item::Kind::event) {
    const Event& event = selection_.events[item.index];
    if (event.problem) return unavailable(*event.problem);
    if (length_ == Duration{})
      return unavailable({"nothing has been measured yet", "stop or read the counters first"});
    const auto value_on = [&](std::size_t position) {
      const Part part{Dimension::cpu, static_cast<int>(position)};
      return (last ? last_ : totals_).tally(item.index, part).value(event);
    };
    // The first CPU has what covers the machine. The others repeat its level, or its absence.
    if (event.scope == Scope::machine || event.scope == Scope::device) {
      Value first = value_on(0);
      if (event.aggregate != Aggregate::sum || !first.available()) return first;
    }
    return value_on(cpu);
  }
  return metric_value(
      selection_.metrics[item.index], [&](Item each) { return value(each, cpu, last); },
      [&](std::size_t /*pass*/) { return counted(seconds(last)); });
}
// NOLINTEND(misc-no-recursion)

}  // namespace pm
