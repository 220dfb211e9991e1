#include "sources/perf/counting/meter.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/wording.h"
#include "process/child.h"
#include "process/event_loop.h"
#include "process/process.h"
#include "sources/perf/counting/detach_detector.h"
#include "sources/perf/counting/zero_detector.h"
#include "sources/perf/hotplug/cpu_wide_hotplug.h"
#include "sources/perf/hotplug/task_hotplug.h"
#include "sources/perf/threads/thread_splitter.h"
#include "sources/perf/threads/traced_threads.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

class CounterMeter final : public Meter {
 public:
  CounterMeter(Events& events, const std::vector<std::size_t>& own, const Target& target,
               const std::vector<pid_t>& tasks, PmuCatalog& pmus)
      : target_{target}, detach_detector_{target}, zero_detector_{events, target, pmus.root()} {
    if (target.follows_tasks() && TaskHotplug::is_needed(events, own, target))
      task_hotplug_.emplace(events, target_, pmus);
    if (target.leaves_out_children) following_.descendants = Descendants::threads_summed;
    const bool by_threads = target.split_by_threads() && target.follows_tasks();
    if (by_threads) choose_thread_method(events, pmus);
    // A split by thread needs a counter for each CPU only if ending threads write to rings.
    Target planned = target_;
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
    if (!target.follows_tasks()) cpu_hotplug_.emplace(events, plan, target, pmus);
    counters_ = open_plan(plan, events, target_, tasks, following_, pmus);

    for (const std::size_t index : own) {
      const Event& event = events[index];
      empty_ = empty_ && event.problem;
      if (event.problem) continue;
      zero_detector_.watch(index);
      if (target.follows_tasks() && event.scope == Scope::target) task_events_.insert(index);
    }
    if (by_threads && !traced_ && !task_events_.empty()) {
      splitter_.emplace(target_, tasks, counters_, following_.descendants == Descendants::recorded);
    }
  }

  // Even with no counter, the meter must live on if the command's tracer calls into it.
  [[nodiscard]] bool is_needless() const { return empty_ && !traced_; }
  void add_note(const std::string& note) { notes_.emplace_back(note); }

  void start() override {
    if (splitter_ && following_.trigger == Trigger::on_request) splitter_->start();
    if (traced_) traced_->restart();
    // Counters that have yet to start read zero, so this is the baseline of all.
    counters_.read();
    if (Observations unused; cpu_hotplug_) cpu_hotplug_->after_read(counters_, 0, unused);
    if (following_.trigger == Trigger::on_request) {
      // Twice, for a thread that copied its parent's stopped counters during the first round.
      counters_.set_enabled(true);
      counters_.set_enabled(true);
    }
  }

  [[nodiscard]] Duration poll_period() const override { return splitter_ ? 10ms : 0ms; }
  void poll() override { splitter_->drain(); }

  void watch(EventLoop& loop) override {
    if (cpu_hotplug_ && cpu_hotplug_->fd() >= 0)
      loop.watch(cpu_hotplug_->fd(), [this] { cpu_hotplug_->receive(); });
    if (!task_hotplug_ || task_hotplug_->fd() < 0) return;
    loop.watch(task_hotplug_->fd(), [this] {
      task_hotplug_->close_departing(counters_);
      if (splitter_) splitter_->release_closed_counters();
    });
  }

  void stop() override {
    // The threads' own counts must stay within the sums that are read next.
    if (splitter_) counters_.set_enabled(false);
  }

  void read(Observations& observations) override {
    const std::size_t first = observations.size();
    if (task_hotplug_) task_hotplug_->before_read(counters_);
    if (splitter_) splitter_->before_read();
    counters_.read();
    if (splitter_) splitter_->after_read();
    if (traced_) traced_->read(observations);
    observations.reserve(observations.size() + counters_.sums.size());
    for (const CounterSum& sum : counters_.sums) {
      if (target_.split_by_place()) {
        add_observations_by_cpu(sum, observations);
        for (const int cpu : sum.uncounted_cpus)
          observations.push_back(
              {.event = sum.event, .place = {cpu}, .problem = &uncounted_arrival()});
        continue;
      }
      observations.push_back(merged_observation(sum));
      if (splitter_ && sum.task >= 0)
        observations.back().place.thread = splitter_->owner_of_increase(sum.task);
    }
    if (task_hotplug_) task_hotplug_->after_read(first, observations);
    if (cpu_hotplug_) cpu_hotplug_->after_read(counters_, first, observations);

    zero_detector_.observe(std::span{observations}.subspan(first));
    detached_ = detach_detector_.check();
    for (std::size_t i = first; i < observations.size(); ++i) {
      Observation& observation = observations[i];
      if (detached_ != nullptr && task_events_.contains(observation.event))
        observation = {.event = observation.event, .problem = detached_};
    }
  }

  void read_for_regions(Observations& observations, bool with_tasks) override {
    if (with_tasks) return read(observations);
    const std::size_t first = observations.size();
    counters_.read(CounterSet::Which::uncore);
    for (const CounterSum& sum : counters_.sums) {
      if (sum.is_uncore()) observations.push_back(merged_observation(sum));
    }
    zero_detector_.observe(std::span{observations}.subspan(first));
  }

  void finish(Observations& whole, Notes& notes) override {
    std::ranges::move(notes_, std::back_inserter(notes));
    if (splitter_ && detached_ == nullptr) splitter_->split_totals(whole, notes);
    std::erase_if(whole, [this](const Observation& observation) {
      return zero_detector_.problem_of(observation.event) != nullptr;
    });
    for (const std::size_t event : task_events_) {
      const Problem* problem = detached_ != nullptr ? detached_ : zero_detector_.problem_of(event);
      if (problem != nullptr) whole.push_back({.event = event, .problem = problem});
    }
    if (task_hotplug_) task_hotplug_->add_notes(notes);
    if (cpu_hotplug_) cpu_hotplug_->add_notes(notes);
  }

 private:
  void choose_thread_method(Events& events, PmuCatalog& pmus) {
    const auto records = kernel_records_ended_threads(target_.cpus.front());
    if (!records) return;
    Child* command = target_.kind == TargetKind::command ? target_.child : nullptr;
    // Where process accounting could not trace the command, neither should this.
    const bool traces = target_.traces_exits || (target_.split == Dimension::thread &&
                                                 (target_.has_intervals || !*records));
    if (command != nullptr && traces && command->trace(Tracer::Stops::birth)) {
      command->add_listener(traced_.emplace(events, target_, pmus));
      return add_note(wording::traced);
    }
    if (*records && !target_.forgets_ended_threads) following_.descendants = Descendants::recorded;
    if (command != nullptr) command->start_through_helper();
    if (command == nullptr || target_.delayed) following_.trigger = Trigger::on_request;
  }

  Target target_;
  Following following_{target_.kind == TargetKind::command ? Trigger::at_exec : Trigger::at_once};
  DetachDetector detach_detector_;
  ZeroDetector zero_detector_;
  CounterSet counters_;
  // At most one of these two, by the kind of target.
  std::optional<TaskHotplug> task_hotplug_;
  std::optional<CpuWideHotplug> cpu_hotplug_;
  // With --per thread, one of these two.
  std::optional<ThreadSplitter> splitter_;
  std::optional<TracedThreads> traced_;

  bool empty_ = true;
  std::set<std::size_t> task_events_;
  const Problem* detached_ = nullptr;
  Notes notes_;
};

// Ascending.
std::vector<pid_t> present_threads(const Target& target) {
  std::vector<pid_t> all;
  for (const pid_t pid : named_processes(target.processes(), target.tree)) {
    const auto threads = threads_of(pid);
    if (const int error = errno; threads.empty() && error != 0 && process_exists(pid))
      throw Error{fmt::format("cannot list the threads of process {}: {}", pid, error_text(error))};
    all.insert(all.end(), threads.begin(), threads.end());
  }
  std::ranges::sort(all);
  return all;
}

// A thread born while counters are being attached may or may not have inherited them. Attaching to
// it could count it twice, and passing it over could miss it, so start again.
std::unique_ptr<CounterMeter> attach_to_process(Events& events, const std::vector<std::size_t>& own,
                                                const Target& target, PmuCatalog& pmus) {
  const Events untouched = events;
  std::optional<Instant> give_up_at;
  while (true) {
    const auto threads = present_threads(target);
    auto meter = std::make_unique<CounterMeter>(events, own, target, threads, pmus);
    if (meter->is_needless() || std::ranges::includes(threads, present_threads(target)))
      return meter;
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
