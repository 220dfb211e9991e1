#include "bench/read_cost.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "perf_event/opener.h"
#include "pm/error.h"
#include "runtime/event_set/live_set.h"
#include "runtime/program_arena.h"
#include "runtime/regions/program_regions.h"

namespace pm {
namespace {

using SetValues = std::array<pm_value, PM_MAX_VALUES>;

// A line for each value that is unavailable.
Notes unavailable_values(LiveSet& set) {
  SetValues values{};
  set.read(values.data());
  Notes found;
  for (std::size_t i = 0; i < set.size(); ++i) {
    // A ratio of events that have not moved yet is no failure to count.
    if (values.at(i).status == PM_UNAVAILABLE &&
        pm_value_cause(&values.at(i)) != PM_CAUSE_UNDEFINED)
      found.emplace_back(fmt::format("{} is unavailable: {}", set.name(i), values.at(i).reason));
  }
  return found;
}

// The first counter alone, opened and read as a program without a library would.
UniqueFd open_bare_counter(const LiveSet& set) {
  perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_PAGE_FAULTS);
  const auto& entries = set.plan().entries;
  const auto own = std::ranges::find_if(entries, [](const ThreadEntry& entry) {
    return entry.way <= ThreadEntry::Way::hardware && entry.event != no_event;
  });
  if (own != entries.end()) attr = own->attributes();
  return open_event({.attr = attr, .may_narrow = true}).fd;
}

class CostSampler {
 public:
  CostSampler() {
    OperationCost empty;
    for (int i = 0; i < 10'000; ++i) take(empty, [] {});
    std::ranges::sort(empty.seconds);
    clock_s_ = empty.quantile(0.5);
  }

  // `batch` calls are timed together, for what is quicker than the clock.
  template <typename Operation>
  void take(OperationCost& cost, const Operation& operation, int batch = 1) const {
    const Instant begin = Clock::now();
    for (int i = 0; i < batch; ++i) operation();
    const Instant end = Clock::now();
    cost.seconds.push_back(std::max(to_seconds(end - begin) - clock_s_, 0.0) / batch);
  }

  // Stops early where the operation is slow, as opening a tracepoint is.
  template <typename Operation>
  void repeat(OperationCost& cost, std::size_t samples, const Operation& operation,
              int batch = 1) const {
    const Instant deadline = Clock::now() + std::chrono::seconds{1};
    for (std::size_t i = 0; i < samples && (i < 5 || Clock::now() < deadline); ++i)
      take(cost, operation, batch);
  }

 private:
  double clock_s_ = 0;
};

void cross_region() {
  pm_region_begin("pm-bench");
  pm_region_end("pm-bench");
}

}  // namespace

MeanReadCost mean_read_cost(const std::string& names, std::uint64_t reads) {
  const Instant begin = Clock::now();
  pm_event_set set{names, SetSubject{}};
  set.start();
  const Instant started = Clock::now();
  if (const Notes problems = unavailable_values(set); !problems.empty())
    throw Error{problems[0].text};

  SetValues values{};
  const Instant first = Clock::now();
  for (std::uint64_t i = 0; i < reads; ++i) pm_event_set_read(&set, values.data(), PM_MAX_VALUES);
  const Instant last = Clock::now();
  // A source that failed on the way may have answered quickly with nothing.
  if (const Notes problems = unavailable_values(set); !problems.empty())
    throw Error{problems[0].text};
  return {to_seconds(started - begin), to_seconds(last - first) / static_cast<double>(reads)};
}

std::vector<HistogramBin> cost_histogram(const OperationCost& cost) {
  constexpr int bins = 12;
  const double low = cost.seconds.front();
  const double width = (cost.quantile(0.99) - low) / bins;
  std::vector<HistogramBin> histogram;
  auto from = cost.seconds.begin();
  for (int bin = 1; bin <= bins + 1; ++bin) {
    const double edge = bin < bins ? low + bin * width : cost.quantile(bin == bins ? 0.99 : 1);
    const auto to = std::upper_bound(from, cost.seconds.end(), edge);
    histogram.push_back({edge, static_cast<std::size_t>(to - from)});
    from = to;
  }
  return histogram;
}

ReadCosts measure_read_costs(const std::string& names, std::size_t samples) {
  const bool watched = program_watcher() != Watcher::nobody;
  pm_event_set set{names, SetSubject{}};
  set.start();
  ReadCosts costs{names, {}, unavailable_values(set)};
  if (costs.notes.size() == set.size()) throw Error{costs.notes[0].text};
  const std::string path = set.read_path();
  OperationCost open{"open", "open and close a set"};
  OperationCost start_stop{"start_stop", "start and stop it",
                           set.plan().entries.empty() ? path : "ioctl()"};
  OperationCost read{"read", "read it", path};
  OperationCost bare{"bare_read", "bare read() of one counter", "read()"};
  OperationCost region{"region", "enter and leave a region",
                       set.plan().entries.empty() ? "the clock" : path};
  OperationCost idle{"idle_region", "the same, unmeasured"};

  const CostSampler sampler;
  SetValues values{};
  const auto read_set = [&] { pm_event_set_read(&set, values.data(), PM_MAX_VALUES); };
  if (!watched) sampler.repeat(idle, samples / 10 + 1, cross_region, 100);
  set.stop(nullptr);
  sampler.repeat(open, samples / 100 + 5, [&] { const LiveSet another{names, {}}; });
  sampler.repeat(start_stop, samples / 10 + 1, [&] {
    set.start();
    set.stop(nullptr);
  });

  // The set and the bare counter alternate, so that drift affects both alike, and so that they
  // never compete for a hardware counter.
  constexpr std::size_t turns = 10;
  const Instant deadline = Clock::now() + std::chrono::seconds{5};
  for (std::size_t turn = 0; turn < std::min(turns, samples) && Clock::now() < deadline; ++turn) {
    const std::size_t share = (samples + turns - 1 - turn) / turns;
    set.start();
    sampler.repeat(read, share, read_set);
    set.stop(nullptr);
    Reading reading;
    if (const UniqueFd fd = open_bare_counter(set))
      sampler.repeat(bare, share, [&] { return ::read(fd.get(), &reading, sizeof reading); });
  }

  if (set.plan().entries.empty()) {
    costs.notes.emplace_back("Regions count none of these events, only calls and time.");
  }
  if (watched) {
    costs.notes.emplace_back("Regions are not timed under pm-stat, PM_EVENTS or PM_GROUP.");
  } else if (const Arena* arena = program_arena()) {
    watch_regions({arena, set.region_plan()});
    cross_region();
    sampler.repeat(region, samples, cross_region);
  }
  for (OperationCost* cost : {&open, &start_stop, &read, &bare, &region, &idle}) {
    std::ranges::sort(cost->seconds);
    if (!cost->seconds.empty()) costs.operations.push_back(std::move(*cost));
  }
  return costs;
}

}  // namespace pm
