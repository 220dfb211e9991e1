// The accounting of a process that pm did not start.
#include "model/wording.h"
#include "process/process.h"
#include "sources/proc/accounting_meter.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// /proc/PID goes when the parent reaps the process, so its last moments may be missed.
class ProcessAccounting final : public AccountingMeter {
 public:
  ProcessAccounting(std::vector<AccountEntry> entries, pid_t pid)
      : AccountingMeter{std::move(entries)}, pid_{pid} {}

  [[nodiscard]] Duration poll_period() const override { return 50ms; }
  void poll() override {
    const auto usage = process_usage(pid_, Reaped::left_out, detail());
    gone_ = !usage;
    if (gone_) return;
    known_ = *usage;
    known_at_ = Clock::now();
    reaped_faults_ = std::max(reaped_faults_, known_.reaped_faults);
    peak_bytes_ = std::max(peak_bytes_, known_[Account::max_rss_bytes].value_or(0));
    if (peak_bytes_ == 0 || !known_[Account::max_rss_bytes]) {
      known_[Account::max_rss_bytes].reset();
    } else {
      known_[Account::max_rss_bytes] = peak_bytes_;
    }
  }

  void start() override {
    AccountingMeter::start();
    read_at_ = Clock::now();
    first_cpu_ns_ = known_[Account::cpu_ns].value_or(0);
    first_children_ = live_children();
    first_reaped_faults_ = reaped_faults_;
  }

  void read(Observations& observations) override {
    const std::size_t first = observations.size();
    AccountingMeter::read(observations);
    if (observations.size() == first) return;
    const Instant now = gone_ ? Clock::now() : known_at_;
    for (std::size_t i = first; i < observations.size(); ++i) {
      observations[i].reading.enabled_ns = static_cast<std::uint64_t>((now - read_at_).count());
      observations[i].reading.running_ns =
          static_cast<std::uint64_t>(std::max(known_at_ - read_at_, Duration{}).count());
      if (observations[i].reading.running_ns == 0) observations[i].problem = &why_unknown();
    }
    read_at_ = now;
  }

  void finish(Observations& whole, Notes& notes) override {
    // Whole ticks would give a process that hardly ran either nothing, or several times too much.
    static const Problem& too_little = immortal(Problem{
        wording::no_tick, "see task-clock, or measure for longer", ProblemCode::needs_more_time});
    static const Problem& without_children =
        immortal(Problem{"perf_event cannot count it here, and process accounting misses the "
                         "children that the process ran meanwhile",
                         "proc::cpu-time and proc::page-faults cover the process alone; pm-list "
                         "doctor says what limits perf_event"});
    const std::uint64_t cpu_ns = excess(known_[Account::cpu_ns].value_or(0), first_cpu_ns_);
    const std::vector<pid_t> children = live_children();
    const bool ran_children =
        reaped_faults_ > first_reaped_faults_ || !std::ranges::includes(first_children_, children);
    for (const AccountEntry& entry : entries()) {
      if (entry.is_fallback && ran_children) {
        whole.push_back({.event = entry.event, .problem = &without_children});
      } else if (counts_in_ticks(entry.account) && cpu_ns > 0 && cpu_ns < 2 * tick_ns()) {
        whole.push_back({.event = entry.event, .problem = &too_little});
      }
    }
    if (reaped_faults_ > 0 || !children.empty())
      notes.emplace_back("Process accounting covers the process's threads, but not its children.");
  }

 private:
  [[nodiscard]] std::vector<pid_t> live_children() const {
    auto children = children_of(pid_).value_or(std::vector<pid_t>{});
    std::ranges::sort(children);
    return children;
  }

  Usage snapshot() override {
    poll();
    return known_;
  }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& ended =
        immortal(Problem{"the process had ended, or had no memory, when its accounting was read",
                         "run it as pm-stat's command"});
    return ended;
  }

  pid_t pid_;
  Usage known_;
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t first_cpu_ns_ = 0;
  std::vector<pid_t> first_children_;
  std::uint64_t first_reaped_faults_ = 0;
  std::uint64_t reaped_faults_ = 0;
  Instant known_at_;
  Instant read_at_;
  bool gone_ = false;
};

}  // namespace

std::unique_ptr<Meter> make_process_accounting(std::vector<AccountEntry> entries, pid_t pid) {
  return std::make_unique<ProcessAccounting>(std::move(entries), pid);
}

}  // namespace pm
