#include "sources/perf/meter.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <set>

#include "os/process.h"
#include "os/text.h"
#include "sources/perf/opener.h"
#include "sources/perf/sentinel.h"
#include "sources/perf/thread_splitter.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

class CounterMeter final : public Meter {
 public:
  CounterMeter(const Plan& plan, Events& events, const Target& target,
               const std::vector<pid_t>& tasks, PmuCatalog& pmus)
      : target_{target}, sentinel_{target}, opened_{open_plan(plan, events, target, tasks, pmus)} {
    const bool follows_any = std::ranges::any_of(
        opened_.families, [](const Family& family) { return family.task >= 0; });
    if (target.split == Split::thread && follows_any)
      splitter_.emplace(target, tasks, opened_.families);
    for (const Family& family : opened_.families) {
      const std::string& name = events[family.event].canonical;
      const bool always_moves = name == "cycles" || name == "cycles:u" || name == "instructions" ||
                                name == "instructions:u";
      if (always_moves && target.kind == TargetKind::command && !target.delayed)
        unmoved_.insert(family.event);
    }
  }

  [[nodiscard]] bool empty() const { return opened_.families.empty(); }
  void add_note(std::string note) { notes_.push_back(std::move(note)); }

  void start() override {
    const Trigger trigger = trigger_for(target_);
    if (splitter_ && trigger == Trigger::on_request) {
      splitter_->start();
      // Twice, for a thread that copied its parent's stopped counters during the first round.
      control(PERF_EVENT_IOC_ENABLE);
      control(PERF_EVENT_IOC_ENABLE);
    }
    for (Family& family : opened_.families) {
      const bool counts_from_now =
          trigger == Trigger::on_request || (trigger == Trigger::at_exec && !target_.delayed);
      if (family.task < 0 || !counts_from_now) read_family(family);
    }
    started_at_ = Clock::now();
  }

  [[nodiscard]] Duration poll_period() const override { return splitter_ ? 10ms : 0ms; }
  void poll() override { splitter_->drain(); }

  void stop() override {
    // The threads' own counts must stay within the sums that are read next.
    if (splitter_) control(PERF_EVENT_IOC_DISABLE);
    stopped_at_ = Clock::now();
  }

  void read(Samples& samples) override {
    if (splitter_) splitter_->before_read();
    std::vector<std::vector<Reading>> increases;
    for (Family& family : opened_.families) increases.push_back(read_family(family));
    if (splitter_) splitter_->after_read();
    detached_ = sentinel_.check();
    for (std::size_t i = 0; i < increases.size(); ++i)
      add_samples(opened_.families[i], increases[i], samples);
  }

  void finish(Samples& whole, Notes& notes) override {
    static const Problem dead{
        "the counter stayed at zero while the command ran, so the PMU does not work",
        "in a virtual machine, check that the host passes the PMU through"};
    std::ranges::move(notes_, std::back_inserter(notes));
    if (splitter_ && detached_ == nullptr) splitter_->split_totals(whole, notes);
    for (const Family& family : opened_.families) {
      const bool ran = std::ranges::any_of(
          family.totals, [](const Reading& total) { return total.running_ns > 0; });
      const Problem* problem = family.task >= 0 ? detached_ : nullptr;
      if (problem == nullptr && ran && unmoved_.contains(family.event)) problem = &dead;
      if (problem == nullptr && family.totals.size() != family.counters.size())
        problem = &unreadable();
      if (problem != nullptr && family.task >= 0)
        whole.push_back({.event = family.event, .problem = problem});
    }
    note_offline_cpus(notes);
  }

 private:
  static const Problem& unreadable() {
    static const Problem problem{
        "the kernel took the counter away, as it does when a pinned event finds no room",
        "pin fewer events with :D"};
    return problem;
  }

  void control(unsigned long request) const {
    for (const Family& family : opened_.families) {
      if (family.task < 0) continue;
      for (const Counter& counter : family.counters) ::ioctl(counter.fd.get(), request, 0);
    }
    for (const UniqueFd& leader : opened_.idle) ::ioctl(leader.get(), request, 0);
  }

  void add_samples(const Family& family, const std::vector<Reading>& increases, Samples& samples) {
    static const Problem not_here{"the counter was shared with others, and never ran on this CPU",
                                  "count fewer events at a time"};
    const Problem* problem = increases.empty()  ? &unreadable()
                             : family.task >= 0 ? detached_
                                                : nullptr;
    Reading sum;
    for (const Reading& increase : increases) sum += increase;
    if (sum.count > 0) unmoved_.erase(family.event);

    if ((family.task >= 0 && !target_.split_by_place()) || problem != nullptr) {
      Sample sample{
          .event = family.event, .reading = problem ? Reading{} : sum, .problem = problem};
      if (family.task < 0) sample.place.cpu = family.counters[0].cpu;
      if (splitter_ && family.task >= 0)
        sample.place.thread = splitter_->owner_of_increase(family.task);
      samples.push_back(std::move(sample));
      return;
    }
    for (std::size_t i = 0; i < increases.size(); ++i) {
      Sample sample{.event = family.event,
                    .place = {.cpu = family.counters[i].cpu},
                    .reading = increases[i],
                    .level = static_cast<double>(family.totals[i].count)};
      // With time lost, a counter that did not run cannot say that the task was never on its CPU.
      if (sample.reading.enabled_ns == 0 && sum.enabled_ns > sum.running_ns) {
        sample.problem = &not_here;
        sample.counted_elsewhere = true;
      }
      samples.push_back(std::move(sample));
    }
  }

  // The kernel stops a CPU's counters for good when it goes offline.
  void note_offline_cpus(Notes& notes) const {
    if (target_.kind != TargetKind::cpus) return;
    std::set<int> stopped;
    for (const Family& family : opened_.families) {
      if (family.totals.empty()) continue;
      const Duration counted{family.totals[0].enabled_ns};
      if (counted + 20ms < (stopped_at_ - started_at_) * 99 / 100)
        stopped.insert(family.counters[0].cpu);
    }
    if (stopped.empty()) return;
    notes.push_back(fmt::format("CPU {} went offline, and was not counted after that.",
                                format_cpu_list({stopped.begin(), stopped.end()})));
  }

  Target target_;
  Sentinel sentinel_;
  OpenCounters opened_;
  std::optional<ThreadSplitter> splitter_;
  // Events that no command can leave at zero, while they still are.
  std::set<std::size_t> unmoved_;
  const Problem* detached_ = nullptr;
  Instant started_at_;
  Instant stopped_at_;
  Notes notes_;
};

// A thread born while counters are being attached may or may not have inherited them. Attaching to
// it could count it twice, and passing it over could miss it, so start again.
std::unique_ptr<CounterMeter> attach_to_process(const Plan& plan, Events& events,
                                                const Target& target, PmuCatalog& pmus) {
  const Events untouched = events;
  std::optional<Instant> give_up_at;
  while (true) {
    const auto threads = threads_of(target.pid);
    auto meter = std::make_unique<CounterMeter>(plan, events, target, threads, pmus);
    if (meter->empty() || std::ranges::includes(threads, threads_of(target.pid))) return meter;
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
    if (target.cgroup.is_root && event.stand_in == "proc::cpu-time") {
      event.problem = {"in the root cgroup, the clock events also run while a CPU idles",
                       "use -a -e sys::busy-time"};
    } else {
      countable.push_back(index);
    }
  }
  const Plan plan = plan_counters(events, countable, target, pmus);
  auto meter =
      target.kind == TargetKind::process
          ? attach_to_process(plan, events, target, pmus)
          : std::make_unique<CounterMeter>(plan, events, target, std::vector{target.pid}, pmus);
  if (meter->empty()) return nullptr;
  return meter;
}

}  // namespace pm
