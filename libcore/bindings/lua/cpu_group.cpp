#include "bindings/lua/cpu_group.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "metrics/groups/library.h"
#include "metrics/schedule/schedule.h"
#include "metrics/selector.h"
#include "model/copy_names.h"
#include "pm/error.h"
#include "sources/event_list.h"
#include "topology/cpu_domains.h"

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
  if (std::ranges::count(selection_.events, Scope::socket, &Event::scope) > 0)
    target_.socket_cpus = cpus_on_same_sockets(target_.cpus, machine_.topology());
  all_.tallies.assign(cpus_.size(), std::vector<Tally>(selection_.events.size()));
  last_ = all_;
}

void CpuGroup::select(const std::string& text) {
  Selector selector{catalog_, target_};
  if (names_group(text)) {
    selector.add_group(group_.emplace(find_group(text)));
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
  meters_.clear();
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
  std::vector<std::size_t> all(selection_.events.size());
  std::iota(all.begin(), all.end(), 0);
  Notes unused;
  meters_ = catalog_.open(selection_.events, all, target_, unused);
  begun_ = Clock::now();
  for (const auto& meter : meters_) meter->start();
}

void CpuGroup::read() { end_stretch(Clock::now()); }

void CpuGroup::stop() {
  for (const auto& meter : meters_) meter->stop();
  end_stretch(Clock::now());
  meters_.clear();
}

// As in LIKWID, what covers a socket or the machine goes to the first of its CPUs.
std::optional<std::size_t> CpuGroup::cpu_of(const Observation& observation) {
  const Place& place = observation.place;
  std::optional<int> socket = place.socket;
  if (!socket && place.cpu && selection_.events[observation.event].scope == Scope::socket)
    socket = machine_.topology().thread(*place.cpu).socket;
  const auto found = std::ranges::find_if(cpus_, [&](int cpu) {
    return socket ? machine_.topology().thread(cpu).socket == *socket
                  : cpu == place.cpu.value_or(cpu);
  });
  if (found == cpus_.end() || place.app_split != Dimension::none) return std::nullopt;
  return found - cpus_.begin();
}

void CpuGroup::end_stretch(Instant now) {
  Observations observations;
  for (const auto& meter : meters_) meter->read(observations);
  last_.length = now - std::exchange(begun_, now);
  all_.length += last_.length;
  for (auto& row : last_.tallies) std::ranges::fill(row, Tally{});
  for (const Observation& observation : observations) {
    if (const auto cpu = cpu_of(observation))
      last_.tallies[*cpu][observation.event].add(observation, true);
  }
  for (std::size_t cpu = 0; cpu < cpus_.size(); ++cpu) {
    for (std::size_t event = 0; event < selection_.events.size(); ++event) {
      all_.tallies[cpu][event].append(last_.tallies[cpu][event], selection_.events[event].aggregate,
                                      last_.length);
    }
  }
}

// NOLINTBEGIN(misc-no-recursion): a metric's operands come before it.
Value CpuGroup::value(Item item, std::size_t cpu, bool last) const {
  if (item.kind == Item::Kind::event) {
    const Event& event = selection_.events[item.index];
    if (event.problem) return unavailable(*event.problem);
    if (all_.length == Duration{})
      return unavailable({"nothing has been measured yet", "stop or read the counters first"});
    const auto& tallies = (last ? last_ : all_).tallies;
    // The first CPU has what covers the machine. The others repeat its level, or its absence.
    if (event.scope == Scope::machine || event.scope == Scope::device) {
      Value first = tallies.at(0)[item.index].value(event);
      if (event.aggregate != Aggregate::sum || !first.available()) return first;
    }
    return tallies.at(cpu)[item.index].value(event);
  }
  const Metric& metric = selection_.metrics[item.index];
  return metric.formula.evaluate([&](std::size_t index) {
    const Operand& operand = metric.operands[index];
    if (operand.kind == Operand::Kind::item) return value(operand.item, cpu, last);
    return counted(operand.kind == Operand::Kind::time ? seconds(last) : operand.constant);
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace pm
