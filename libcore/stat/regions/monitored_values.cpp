#include "stat/regions/monitored_values.h"

#include <cmath>
#include <ctime>

#include "base/immortal.h"

namespace pm {
namespace {

double share_of(std::uint64_t part_ns, std::uint64_t whole_ns) {
  return whole_ns == 0 ? 0 : static_cast<double>(part_ns) / static_cast<double>(whole_ns);
}

void refuse_tally(Tally& tally, const Problem& problem) { tally.add({.problem = &problem}, true); }

// `doubt` is the share of the counted time that may not be the region's.
void allow_for_doubt(Tally& tally, double doubt, const Problem& if_all) {
  if (doubt >= 1) refuse_tally(tally, if_all);
  if (doubt > doubtful_share) tally.limit_coverage(1 - doubt);
}

// A counter that advances in steps can lag by one step at either end of a window.
double doubt_from_steps(const WindowSums::Openings& windows, Duration step) {
  return share_of(windows.count * static_cast<std::uint64_t>(step.count()), windows.ns);
}

Duration scheduler_tick() {
  timespec step{};
  ::clock_getres(CLOCK_MONOTONIC_COARSE, &step);
  return Duration{step.tv_nsec};
}

// The most that ran for a fifth of the time. An OpenMP team spins on for a moment after its loop.
int usual_threads(const WindowSums& sums) {
  Duration rest{};
  for (const auto& entry : sums.running_threads) rest += entry.second;
  const Duration least = rest / 5;
  for (const auto& [threads, time] : sums.running_threads) {
    rest -= time;
    if (rest < least) return threads;
  }
  return 0;
}

const Problem* why_incomplete(const RegionMonitor& monitor, const WindowSums& sums,
                              const RecordedCalls& calls) {
  static const Problem& unended = immortal(Problem{"a call of the region never ended"});
  static const Problem& not_by_pm_stat = immortal(Problem{
      "pm-stat did not hear of every call of the region",
      "link the program with this version of pm's library, run it in pm-stat's network namespace, "
      "and let nothing stop pm-stat or block its output; reset a marker in all threads at once"});
  static const Problem& not_by_itself =
      immortal(Problem{"a call of the region came from a forked child, or ended as the program did",
                       "run the program under pm-stat; reset a marker in all threads at once"});
  const Problem& unheard = monitor.plan().own_monitor ? not_by_itself : not_by_pm_stat;
  static const Problem& mixed =
      immortal(Problem{"some calls of the region count a thread, and others the whole process",
                       "give the two kinds different names"});
  if (calls.cut_short || sums.outlasted_thread) return &unended;
  const MonitorBlock* block = monitor.plan().monitor;
  if (!calls.ended)
    return block != nullptr && block->state == MonitorBlock::State::ended ? &unheard : nullptr;
  if (sums.ended_calls != *calls.ended && monitor.plan().has_socket_events) return &unheard;
  if (!calls.whole_process || sums.ended_process_calls == *calls.ended) return nullptr;
  return sums.ended_process_calls == 0 || monitor.plan().own_monitor ? &unheard : &mixed;
}

void judge_sockets(const RegionMonitor& monitor, const WindowSums& sums, MonitoredValues& values) {
  static const Problem& too_short = immortal(
      Problem{"the region's calls are shorter than the millisecond in which energy advances",
              "put the region around more work", ProblemCode::needs_more_time});
  static const Problem& restless = immortal(Problem{
      "the region's threads moved between sockets too often to follow", "pin them, as with --pin"});
  const WindowSums::Openings& windows = sums.of(WindowKind::socket);
  for (const std::size_t index : monitor.monitored().of_sockets) {
    if (!values.tallies.contains(index)) continue;
    allow_for_doubt(values.tallies[index], share_of(sums.misplaced_ns, windows.ns), restless);
    if (monitor.events()[index].unit == "J")
      allow_for_doubt(values.tallies[index], doubt_from_steps(windows, energy_step), too_short);
  }
}

void judge_process(const RegionMonitor& monitor, const WindowSums& sums, MonitoredValues& values) {
  static const Problem& too_short = immortal(
      Problem{"the region's calls are shorter than the tick in which other threads' times advance",
              "put the region around more work", ProblemCode::needs_more_time});
  static const Problem& not_alone = immortal(Problem{
      "other processes of the command ran meanwhile, and the PMU has no room to count one apart",
      "count fewer hardware events, or give each process its own pm-stat"});
  const std::uint64_t window_ns = sums.of(WindowKind::anywhere).ns;
  const double busy = share_of(sums.process_cpu_ns, window_ns);
  // A look can miss short threads, and the CPU time misses those that wait for a CPU.
  const int threads = std::max(usual_threads(sums), static_cast<int>(std::ceil(busy - 0.1)));
  if (threads > 0 || sums.process_cpu_ns > 0) values.threads = std::max(threads, 1);

  for (const std::size_t index : monitor.monitored().accounts) {
    if (monitor.events()[index].unit != "s" || values.threads == 1 ||
        !values.tallies.contains(index))
      continue;
    allow_for_doubt(values.tallies[index],
                    doubt_from_steps(sums.of(WindowKind::process), scheduler_tick()), too_short);
  }
  // The two clocks are read in turn, while the process's other threads run on.
  const std::uint64_t slack_ns = excess(window_ns, sums.inside_ns) * std::max(threads, 1);
  const double others =
      share_of(excess(sums.command_cpu_ns, sums.process_cpu_ns + slack_ns), sums.command_cpu_ns);
  for (const std::size_t index : monitor.monitored().of_command) {
    if (others > doubtful_share) refuse_tally(values.tallies[index], not_alone);
    if (others > doubtful_share / 10) values.tallies[index].limit_coverage(1 - others);
  }
}

}  // namespace

MonitoredValues monitored_values(const RegionMonitor& monitor, const WindowSums& sums,
                                 const RecordedCalls& calls) {
  const MonitoredEvents& monitored = monitor.monitored();
  std::vector<std::size_t> wanted = monitored.of_sockets;
  if (calls.whole_process) std::ranges::copy(monitor.process_events(), std::back_inserter(wanted));

  MonitoredValues values;
  const Problem* problem = why_incomplete(monitor, sums, calls);
  for (const std::size_t index : wanted) {
    if (problem != nullptr) refuse_tally(values.tallies[index], *problem);
    if (const auto tally = sums.tallies.find(index);
        problem == nullptr && tally != sums.tallies.end())
      values.tallies.insert(*tally);
  }
  if (problem != nullptr) return values;
  const std::uint64_t window_ns = sums.of(WindowKind::anywhere).ns;
  if (!monitored.of_sockets.empty()) values.socket_ns = window_ns;
  values.is_brief = share_of(excess(window_ns, sums.inside_ns), window_ns) > doubtful_share;
  judge_sockets(monitor, sums, values);
  if (!calls.whole_process) return values;
  values.inside_ns = sums.inside_ns;
  values.amounts = sums.amounts;
  judge_process(monitor, sums, values);
  return values;
}

}  // namespace pm
