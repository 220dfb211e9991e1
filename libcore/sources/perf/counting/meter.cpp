#include "sources/perf/counting/meter.h"

#include <algorithm>
#include <set>

#include "base/immortal.h"
#include "base/text.h"
#include "process/child.h"
#include "process/process.h"
#include "sources/perf/counting/detach_detector.h"
#include "sources/perf/threads/thread_splitter.h"
#include "sources/perf/threads/traced_threads.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

class CounterMeter final : public Meter {
 public:
  CounterMeter(Events& events, const std::vector<std::size_t>& own, const Target& target,
               const std::vector<pid_t>& tasks, PmuCatalog& pmus)
      : target_{target}, detach_detector_{target} {
    if (target.split_by_threads()) choose_thread_method(events, pmus);
    // A split by thread needs a counter for each CPU only if ending threads write to rings.
    Target planned = target;
    if (target.split_by_threads() && following_.descendants != Descendants::recorded)
      planned.split = Dimension::none;
    Plan plan = plan_counters(events, own, planned, pmus);
    if (traced_) {
      Plan for_threads = plan;
      std::erase_if(for_threads.groups,
                    [](const PlannedGroup& group) { return !group.follows_tasks; });
      std::erase_if(plan.groups, [](const PlannedGroup& group) { return group.follows_tasks; });
      traced_->follow(std::move(for_threads));
    }
    counters_ = open_plan(plan, events, target, tasks, following_, pmus);

    for (const std::size_t index : own) {
      const Event& event = events[index];
      empty_ = empty_ && event.problem;
      if (event.problem || event.scope != Scope::target || !target.follows_tasks()) continue;
      task_events_.insert(index);
      if (perf_detail(event).never_zero && target.kind == TargetKind::command && !target.delayed)
        still_zero_[index] = false;
    }
    if (target.split_by_threads() && !traced_ && !task_events_.empty()) {
      splitter_.emplace(target, tasks, counters_, following_.descendants == Descendants::recorded);
    }
  }

  // Even with no counter, the meter must live on if the command's tracer calls into it.
  [[nodiscard]] bool is_needless() const { return empty_ && !traced_; }
  void add_note(std::string note) { notes_.emplace_back(std::move(note)); }

  void start() override {
    if (splitter_ && following_.trigger == Trigger::on_request) splitter_->start();
    if (traced_) traced_->restart();
    // Counters that have yet to start read zero, so this is the baseline of all.
    counters_.read();
    if (following_.trigger == Trigger::on_request) {
      // Twice, for a thread that copied its parent's stopped counters during the first round.
      counters_.set_enabled(true);
      counters_.set_enabled(true);
    }
    started_at_ = Clock::now();
  }

  [[nodiscard]] Duration poll_period() const override { return splitter_ ? 10ms : 0ms; }
  void poll() override { splitter_->drain(); }

  void stop() override {
    stopped_at_ = Clock::now();
    // The threads' own counts must stay within the sums that are read next.
    if (splitter_) counters_.set_enabled(false);
  }

  void read(Observations& observations) override {
    const std::size_t first = observations.size();
    if (splitter_) splitter_->before_read();
    counters_.read();
    if (splitter_) splitter_->after_read();
    if (traced_) traced_->read(observations);
    for (const CounterSum& sum : counters_.sums) {
      if (target_.split_by_place()) {
        add_observations_by_cpu(sum, observations);
        continue;
      }
      observations.push_back(merged_observation(sum));
      if (splitter_ && sum.task >= 0)
        observations.back().place.thread = splitter_->owner_of_increase(sum.task);
    }

    detached_ = detach_detector_.check();
    for (std::size_t i = first; i < observations.size(); ++i) {
      Observation& observation = observations[i];
      if (observation.reading.count > 0) still_zero_.erase(observation.event);
      if (observation.reading.running_ns > 0 && still_zero_.contains(observation.event))
        still_zero_[observation.event] = true;
      if (detached_ != nullptr && task_events_.contains(observation.event))
        observation = {.event = observation.event, .problem = detached_};
    }
  }

  void finish(Observations& whole, Notes& notes) override {
    static const Problem& dead = immortal(
        Problem{"the counter stayed at zero while the command ran, so the PMU does not work",
                "in a virtual machine, check that the host passes the PMU through"});
    std::ranges::move(notes_, std::back_inserter(notes));
    if (splitter_ && detached_ == nullptr) splitter_->split_totals(whole, notes);
    std::erase_if(still_zero_, [](const auto& entry) { return !entry.second; });
    std::erase_if(whole, [this](const Observation& observation) {
      return still_zero_.contains(observation.event);
    });
    for (const std::size_t event : task_events_) {
      const Problem* problem =
          detached_ == nullptr && still_zero_.contains(event) ? &dead : detached_;
      if (problem != nullptr) whole.push_back({.event = event, .problem = problem});
    }
    note_offline_cpus(notes);
  }

 private:
  void choose_thread_method(Events& events, PmuCatalog& pmus) {
    const auto records = kernel_records_ended_threads(target_.cpus.front());
    if (!records) return;
    Child* command = target_.kind == TargetKind::command ? target_.child : nullptr;
    if (command != nullptr && (target_.has_intervals || !*records)) {
      if (command->trace(traced_.emplace(events, target_, pmus))) {
        return add_note(
            "To count each thread, pm-stat followed the command with ptrace, under which debuggers "
            "and setuid do not work.");
      }
      traced_.reset();
    }
    if (*records && !target_.forgets_ended_threads) following_.descendants = Descendants::recorded;
    if (command != nullptr) command->start_through_helper();
    if (command == nullptr || target_.delayed) following_.trigger = Trigger::on_request;
  }

  // The kernel stops a CPU's counters for good when it goes offline.
  void note_offline_cpus(Notes& notes) const {
    if (target_.kind != TargetKind::cpus) return;
    std::set<int> stopped;
    for (const CounterSum& sum : counters_.sums) {
      if (sum.totals.empty()) continue;
      const Duration counted{sum.totals[0].enabled_ns};
      if (counted + 20ms < (stopped_at_ - started_at_) * 99 / 100)
        stopped.insert(sum.counters[0].cpu);
    }
    if (stopped.empty()) return;
    notes.emplace_back(fmt::format("CPU {} went offline, and was not counted after that.",
                                   format_cpu_list({stopped.begin(), stopped.end()})));
  }

  Target target_;
  Following following_{target_.kind == TargetKind::command ? Trigger::at_exec : Trigger::at_once};
  DetachDetector detach_detector_;
  CounterSet counters_;
  // With --per thread, one of these two.
  std::optional<ThreadSplitter> splitter_;
  std::optional<TracedThreads> traced_;

  bool empty_ = true;
  std::set<std::size_t> task_events_;
  // The events that no command can leave at zero and that still are, and whether each has run.
  std::map<std::size_t, bool> still_zero_;
  const Problem* detached_ = nullptr;
  Instant started_at_;
  Instant stopped_at_;
  Notes notes_;
};

std::vector<pid_t> present_threads(pid_t pid) {
  auto threads = threads_of(pid);
  if (const int error = errno; threads.empty() && error != 0 && process_exists(pid))
    throw Error{fmt::format("cannot list the threads of process {}: {}", pid, error_text(error))};
  return threads;
}

// A thread born while counters are being attached may or may not have inherited them. Attaching to
// it could count it twice, and passing it over could miss it, so start again.
std::unique_ptr<CounterMeter> attach_to_process(Events& events, const std::vector<std::size_t>& own,
                                                const Target& target, PmuCatalog& pmus) {
  const Events untouched = events;
  std::optional<Instant> give_up_at;
  while (true) {
    const auto threads = present_threads(target.pid);
    auto meter = std::make_unique<CounterMeter>(events, own, target, threads, pmus);
    if (meter->is_needless() || std::ranges::includes(threads, present_threads(target.pid))) {
      if (!children_of(target.pid).value_or(std::vector<pid_t>{}).empty())
        meter->add_note("The children that the process already had are not counted.");
      return meter;
    }
    if (!give_up_at) give_up_at = Clock::now() + 2s;
    if (Clock::now() > *give_up_at) {
      meter->add_note(
          "The process kept starting threads while pm-stat attached, so a few of those may be "
          "missing.");
      return meter;
    }
    events = untouched;
  }
}

}  // namespace

std::unique_ptr<Meter> open_counters(Events& events, const std::vector<std::size_t>& own,
                                     const Target& target, PmuCatalog& pmus) {
  std::vector<std::size_t> countable;
  for (const std::size_t index : own) {
    Event& event = events[index];
    if (target.cgroup.is_root && perf_detail(event).is_clock) {
      event.problem = {"in the root cgroup, the clock events also run while a CPU idles",
                       "use -a -e sys::busy-time"};
    } else {
      countable.push_back(index);
    }
  }
  auto meter = target.kind == TargetKind::process
                   ? attach_to_process(events, countable, target, pmus)
                   : std::make_unique<CounterMeter>(events, countable, target,
                                                    std::vector{target.pid}, pmus);
  if (meter->is_needless()) return nullptr;
  return meter;
}

}  // namespace pm
