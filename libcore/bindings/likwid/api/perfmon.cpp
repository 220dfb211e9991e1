// LIKWID's calls for counting by CPU.
#include <cmath>
#include <deque>
#include <set>

#include "call.h"
#include "pm/per_cpu_set.h"

namespace pm::likwid {
namespace {

using Periods = PerCpuSet::Periods;

struct Perfmon {
  // As an expression, and their number.
  std::string cpus;
  int cpu_count = 0;
  std::deque<PerCpuSet> groups;
  int active = -1;
  bool is_running = false;
  // What the calls have given out, or have printed once.
  std::set<std::string> texts;
  std::set<std::string> told;
};

Perfmon& perfmon() {
  auto& own = shared<Perfmon>();
  if (own.cpu_count == 0) throw UsageError{"perfmon_init has not been called"};
  return own;
}

PerCpuSet& group_at(int number) {
  Perfmon& own = perfmon();
  const int wanted = number < 0 ? own.active : number;
  if (wanted < 0 || wanted >= std::ssize(own.groups))
    throw UsageError{"there is no group " + std::to_string(number),
                     "give what perfmon_addEventSet returned, and call perfmon_setupCounters"};
  return own.groups[wanted];
}

int step(void (PerCpuSet::*act)(), bool then_runs) {
  return call(-EINVAL, [&] {
    (group_at(-1).*act)();
    perfmon().is_running = then_runs;
    return 0;
  });
}

// A double cannot say that it is an estimate, or why it is NaN.
double number_of(decltype(&PerCpuSet::event) get, int group, int index, int thread,
                 Periods periods) {
  return call(std::nan(""), [&] {
    const EventValue value = (group_at(group).*get)(index, thread, periods);
    const std::string remark =
        !value.available()  ? "a value is unavailable: " + std::string{value.reason()}
        : value.estimated() ? "some values are estimates, since their counters were multiplexed"
                            : "";
    if (!remark.empty() && perfmon().told.insert(remark).second)
      std::fprintf(stderr, "likwid (pm): %s\n", remark.c_str());
    return value.available() ? value.number() : std::nan("");
  });
}

template <typename Make>
char* text_of(int group, const Make& make) {
  return call(static_cast<char*>(nullptr), [&] {
    std::string text = make(group_at(group).contents());
    // NOLINTNEXTLINE(*-const-cast): LIKWID's signatures have no const.
    return const_cast<char*>(perfmon().texts.insert(std::move(text)).first->c_str());
  });
}

// An event's name and its counter, as in INSTR_RETIRED_ANY:FIXC0. The kernel chooses the real one.
std::pair<std::string, std::string> split_counter(const PerCpuSet::Contents& contents, int event) {
  const std::string& name = contents.events.at(event);
  for (std::size_t at = name.find(':'); at != std::string::npos; at = name.find(':', at + 1)) {
    const std::string word = name.substr(at + 1, name.find(':', at + 1) - at - 1);
    if (word.starts_with("PMC") || word.starts_with("FIXC") || word.starts_with("PWR") ||
        word.find("BOX") != std::string::npos)
      return {name.substr(0, at), word};
  }
  return {name, "PMC" + std::to_string(event)};
}

std::string or_custom(const std::string& text) { return text.empty() ? "Custom" : text; }

}  // namespace
}  // namespace pm::likwid

using namespace pm::likwid;

// NOLINTBEGIN(readability-identifier-naming)
int perfmon_init(int count, const int* cpus) {
  return call(-EINVAL, [&] {
    if (count <= 0 || cpus == nullptr || std::ssize(std::set(cpus, cpus + count)) != count)
      throw pm::UsageError{"perfmon_init needs one or more different CPUs"};
    std::string list;
    for (int i = 0; i < count; ++i) list += (i == 0 ? "" : ",") + std::to_string(cpus[i]);
    auto& own = shared<Perfmon>();
    if (own.cpu_count > 0 && own.cpus != list)
      throw pm::UsageError{"perfmon_init has been called for other CPUs",
                           "call perfmon_finalize first"};
    own.cpus = list;
    own.cpu_count = count;
    return 0;
  });
}

void perfmon_finalize() { shared<Perfmon>() = {}; }
void perfmon_setVerbosity(int /*level*/) {}

int perfmon_addEventSet(const char* events) {
  return call(-EINVAL, [&] {
    pm::PerCpuSet group{events == nullptr ? "" : events, perfmon().cpus};
    group.probe();
    perfmon().groups.push_back(std::move(group));
    return perfmon().groups.size() - 1;
  });
}

int perfmon_setupCounters(int group) {
  return call(-EINVAL, [&] {
    group_at(group);
    if (perfmon().is_running) perfmon_stopCounters();
    if (group >= 0) perfmon().active = group;
    return 0;
  });
}

int perfmon_switchActiveGroup(int group) {
  const bool was_running = shared<Perfmon>().is_running;
  const int result = perfmon_setupCounters(group);
  return result == 0 && was_running ? perfmon_startCounters() : result;
}

int perfmon_startCounters() { return step(&pm::PerCpuSet::start, true); }
int perfmon_readCounters() { return step(&pm::PerCpuSet::read, true); }
int perfmon_stopCounters() { return step(&pm::PerCpuSet::stop, false); }

double perfmon_getResult(int group, int event, int thread) {
  return number_of(&pm::PerCpuSet::event, group, event, thread, Periods::all);
}
double perfmon_getLastResult(int group, int event, int thread) {
  return number_of(&pm::PerCpuSet::event, group, event, thread, Periods::last);
}
double perfmon_getMetric(int group, int metric, int thread) {
  return number_of(&pm::PerCpuSet::metric, group, metric, thread, Periods::all);
}
double perfmon_getLastMetric(int group, int metric, int thread) {
  return number_of(&pm::PerCpuSet::metric, group, metric, thread, Periods::last);
}
double perfmon_getTimeOfGroup(int group) {
  return call(std::nan(""), [&] { return group_at(group).seconds(Periods::all); });
}
double perfmon_getLastTimeOfGroup(int group) {
  return call(std::nan(""), [&] { return group_at(group).seconds(Periods::last); });
}

int perfmon_getNumberOfGroups() { return static_cast<int>(shared<Perfmon>().groups.size()); }
int perfmon_getNumberOfThreads() { return shared<Perfmon>().cpu_count; }
int perfmon_getIdOfActiveGroup() { return shared<Perfmon>().active; }
int perfmon_getNumberOfEvents(int group) {
  return call(-EINVAL, [&] { return group_at(group).contents().events.size(); });
}
int perfmon_getNumberOfMetrics(int group) {
  return call(-EINVAL, [&] { return group_at(group).contents().metrics.size(); });
}

char* perfmon_getEventName(int group, int event) {
  return text_of(group, [&](const auto& contents) { return split_counter(contents, event).first; });
}
char* perfmon_getCounterName(int group, int event) {
  return text_of(group,
                 [&](const auto& contents) { return split_counter(contents, event).second; });
}
char* perfmon_getMetricName(int group, int metric) {
  return text_of(group, [&](const auto& contents) {
    const pm::PerCpuSet::Metric& own = contents.metrics.at(metric);
    return own.unit.empty() || own.name.ends_with(']') ? own.name
                                                       : own.name + " [" + own.unit + "]";
  });
}
char* perfmon_getGroupName(int group) {
  return text_of(group, [](const auto& contents) { return or_custom(contents.group); });
}
char* perfmon_getGroupInfoShort(int group) {
  return text_of(group, [](const auto& contents) { return or_custom(contents.summary); });
}
char* perfmon_getGroupInfoLong(int group) {
  return text_of(group, [](const auto& contents) { return or_custom(contents.description); });
}
// NOLINTEND(readability-identifier-naming)
