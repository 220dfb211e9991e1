#include "sources/proc/tasks/meter.h"

#include "base/text.h"
#include "model/wording.h"
#include "sources/proc/tasks/ledger.h"
#include "sources/proc/tick_rounding.h"

namespace pm {
namespace {

// Threads and processes are read one after another, and the kernel's times lag by up to a tick.
double part_of_cpu_time(const Share& share, std::uint64_t seen_ns, bool gap_is_certain) {
  const std::uint64_t lag_ns = gap_is_certain ? 0 : 2 * Waits::late_cpu_ns;
  return seen_ns + lag_ns + share.all_cpu_ns / 50 < share.all_cpu_ns
             ? static_cast<double>(seen_ns) / static_cast<double>(share.all_cpu_ns)
             : 1;
}

double watched_cpu_part(const Share& share) {
  return part_of_cpu_time(share, share.watched_cpu_ns, share.gap_is_certain);
}

double watched_part(const Share::Lifetimes& lifetimes) {
  return lifetimes.missed_ns == 0
             ? 1
             : static_cast<double>(lifetimes.watched_ns) /
                   static_cast<double>(lifetimes.watched_ns + lifetimes.missed_ns);
}

// The tracer is on a CPU just when a new task and its creator each look for one, so they can end up
// sharing another while that one goes idle. One of the two then waits for the other's turn.
bool tracing_may_explain_queue(const Share& share) {
  constexpr std::uint64_t per_birth_ns = 2'000'000;
  constexpr std::uint64_t negligible_ns = 10'000'000;
  const std::uint64_t queued_ns = share.amounts[Account::queued_ns];
  return queued_ns > std::max(share.watched_cpu_ns / 4, negligible_ns) &&
         queued_ns < std::min(share.watched_cpu_ns, share.traced_births * per_birth_ns);
}

class TaskMeter final : public Meter {
 public:
  TaskMeter(const std::vector<AccountEntry>& entries, const Target& target,
            std::unique_ptr<Meter> others)
      : target_{target}, others_{std::move(others)} {
    Accounts wanted;
    for (const AccountEntry& entry : entries) {
      entries_.push_back({entry});
      wanted |= {entry.account};
    }
    const Polling polling{
        .is_light = std::ranges::all_of(entries, &AccountEntry::is_evidence) &&
                    target.split != Dimension::process,
        // In an event set, only what stands in for a perf event covers the children, as that would.
        .follows_children =
            target.has_event_loop || std::ranges::any_of(entries, &AccountEntry::is_fallback)};
    ledger_ = target.traces_exits ? make_traced_ledger(target, wanted)
                                  : make_polled_ledger(target, wanted, polling);
  }

  void start() override {
    if (others_) others_->start();
    const bool from_exec =
        target_.child != nullptr && !target_.delayed &&
        (target_.kind == TargetKind::command || target_.kind == TargetKind::cpus);
    if (!from_exec) ledger_->restart();
    read_at_ = Clock::now();
  }

  [[nodiscard]] Duration poll_period() const override { return ledger_->poll_period(); }
  void poll() override { ledger_->poll(); }

  void stop() override {
    if (others_) others_->stop();
    stopped_ = true;
  }

  void read(Observations& observations) override {
    if (others_) others_->read(observations);
    Accounts due;
    for (const Entry& entry : entries_) {
      if (is_due(entry)) due |= {entry.account};
    }
    if (due.empty()) return;
    using enum TaskLedger::Depth;
    const bool of_threads = target_.split_by_threads() || !(due - process_accounts).empty();
    ledger_->look(stopped_ ? last : of_threads ? threads : as_affordable);
    const Instant now = Clock::now();
    const auto period_ns = static_cast<std::uint64_t>((now - std::exchange(read_at_, now)).count());
    const Share total = ledger_->take_total();
    whole_.add(total, {Account::queued_ns});
    const TickRounding latest{total.amounts[Account::cpu_ns], total.parents};
    // The errors of successive intervals cancel.
    rounding_ = {rounding_.cpu_ns + latest.cpu_ns, std::max(rounding_.parents, latest.parents)};
    const std::vector<TaskLedger::Row> rows = ledger_->take_rows();
    observations.reserve(observations.size() + entries_.size() * (rows.size() + 2));
    for (Entry& entry : entries_) {
      entry.pending.add(total, {entry.account});
      entry.pending_ns += period_ns;
      if (!is_due(entry)) continue;
      observations.push_back(total_of(entry));
      if (cpu_time_accounts.has(entry.account)) {
        const bool is_whole = stopped_ && (entry.total_only || !target_.has_intervals);
        if (is_whole) rounding_.mark_total(observations.back());
        if (!is_whole) latest.mark(observations.back());
      }
      if (!entry.total_only && ledger_->split_accounts().has(entry.account))
        add_rows(entry, rows, observations);
      entry.pending = {};
      entry.pending_ns = 0;
    }
  }

  void finish(Observations& whole, Notes& notes) override {
    if (others_) others_->finish(whole, notes);
    // The kernel splits CPU time by what its ticks find, and the ticks so far were of other work.
    static const Problem& too_little = immortal(Problem{
        wording::no_tick, "see task-clock, or measure for longer", ProblemCode::needs_more_time});
    const bool hardly_ran = target_.kind == TargetKind::process && !target_.split_by_threads() &&
                            rounding_.cpu_ns > 0 && rounding_.cpu_ns < 2 * tick_ns();
    const Problem* const rounded = target_.split_by_threads() ? nullptr : rounding_.problem();
    for (const Entry& entry : entries_) {
      if (hardly_ran && mode_accounts.has(entry.account))
        whole.push_back({.event = entry.event, .problem = &too_little});
      if (rounded != nullptr && cpu_time_accounts.has(entry.account))
        whole.push_back({.event = entry.event, .problem = rounded});
    }
    if (tracing_may_explain_queue(whole_)) doubt_queue(whole, notes);
    if (has_rest_) {
      notes.emplace_back(fmt::format(
          "pm-stat looked at /proc now and then. What ended between two looks is under {}.",
          rest_name()));
    }
    const bool is_reported = !std::ranges::all_of(entries_, &AccountEntry::is_evidence);
    if (whole_.has_unseen_children && is_reported && target_.kind == TargetKind::process &&
        target_.has_event_loop) {
      notes.emplace_back(
          "Process accounting misses any daemon whose parent ended before pm-stat saw it; -G does "
          "not.");
    }
  }

 private:
  struct Entry : AccountEntry {
    Share pending;
    std::uint64_t pending_ns = 0;
    // What the total has had and no row has.
    std::int64_t rest = 0;
  };

  [[nodiscard]] bool is_due(const Entry& entry) const { return stopped_ || !entry.total_only; }
  [[nodiscard]] const char* rest_name() const {
    return target_.split == Dimension::process ? wording::several_processes
                                               : wording::several_threads;
  }

  // The verdict gets no such evidence, and a user who asked for the number gets a note.
  void doubt_queue(Observations& whole, Notes& notes) const {
    static const Problem& doubtful = immortal(Problem{
        "Tracing so many short tasks can itself make them wait for a CPU, so their run-queue time "
        "may be much less without it."});
    for (const Entry& entry : entries_) {
      if (entry.account != Account::queued_ns) continue;
      if (entry.is_evidence) whole.push_back({.event = entry.event, .problem = &doubtful});
      if (!entry.is_evidence) notes.emplace_back(doubtful.cause);
    }
  }

  [[nodiscard]] Observation observation_of(const Entry& entry, const Share& share) const {
    static const Problem& no_memory =
        immortal(Problem{"the process had ended, or had no memory, when its accounting was read",
                         "run it as pm-stat's command, with --per process"});
    static const Problem& unwaited = immortal(
        Problem{"nobody waited for some short processes, so the kernel kept no account of them",
                "run it as pm-stat's command with --per process, or give -G a cgroup "
                "that has the memory controller"});
    Observation observation{.event = entry.event,
                            .reading = {0, entry.pending_ns, entry.pending_ns},
                            .level = static_cast<long double>(share.amounts[entry.account])};
    const bool may_be_zero = entry.account == Account::rss_bytes &&
                             (target_.has_intervals || target_.kind == TargetKind::cgroup);
    if (memory_accounts.has(entry.account) && observation.level == 0 && !may_be_zero)
      observation.problem = &no_memory;
    if (share.lost.has(entry.account)) observation.problem = &unwaited;
    if (share.unreadable.has(entry.account)) observation.problem = &unreadable_accounts();
    return observation;
  }

  // Where threads were missed, the total is scaled as a multiplexed count is.
  [[nodiscard]] Observation total_of(const Entry& entry) const {
    static const Problem& too_short =
        immortal(Problem{"most of the work was in threads that ended between two looks at /proc",
                         "run it as pm-stat's command with -g WAIT, where ptrace is allowed"});
    const Share& share = entry.pending;
    Observation observation = observation_of(entry, share);
    const bool is_level = memory_accounts.has(entry.account);
    const bool is_kept = ledger_->cgroup_accounts().has(entry.account);
    double coverage = is_kept ? 1 : watched_part(share.processes);
    if (!is_kept && !is_level && entry.account != Account::lifetime_ns) {
      // No measured parent collects a cgroup's process whose parent is outside it.
      const bool is_complete = ledger_->complete_accounts().has(entry.account);
      // Gaps that are small in each interval are real if they add up.
      const bool has_gap = part_of_cpu_time(whole_, whole_.collected_cpu_ns, false) < 1;
      const double by_cpu = is_complete ? part_of_cpu_time(share, share.collected_cpu_ns, has_gap)
                                        : watched_cpu_part(share);
      if (!is_complete) coverage = watched_part(share.threads);
      // The time that threads sleep does not grow with their CPU time.
      if (entry.account != Account::blocked_ns || by_cpu < 0.5)
        coverage = std::min(coverage, by_cpu);
      if ((is_complete ? by_cpu : coverage) < 0.5 && observation.problem == nullptr) {
        observation.problem = &too_short;
        observation.reading.running_ns = 0;
        return observation;
      }
    }
    if (!is_level) observation.reading.count = share.amounts[entry.account];
    if (entry.account != Account::rss_bytes) set_coverage(observation, coverage);
    return observation;
  }

  static void set_coverage(Observation& observation, double coverage) {
    Reading& reading = observation.reading;
    reading.running_ns = std::max<std::uint64_t>(
        static_cast<std::uint64_t>(static_cast<double>(reading.enabled_ns) * coverage), 1);
  }

  // A row is not scaled: what it misses is in the row of the rest.
  void add_rows(Entry& entry, const std::vector<TaskLedger::Row>& rows,
                Observations& observations) {
    const bool is_level = memory_accounts.has(entry.account);
    const bool of_process =
        target_.split == Dimension::process && process_accounts.has(entry.account);
    entry.rest += static_cast<std::int64_t>(entry.pending.amounts[entry.account]);
    for (const auto& [task, share] : rows) {
      Observation& observation = observations.emplace_back(observation_of(entry, share));
      observation.place.thread = task;
      observation.is_only_part = true;
      if (!is_level) observation.amount = observation.level;
      set_coverage(observation, watched_part(of_process ? share.processes : share.threads));
      entry.rest -= static_cast<std::int64_t>(share.amounts[entry.account]);
    }
    const Share& total = entry.pending;
    const bool has_missed =
        total.threads.missed_ns > 0 || total.has_unseen_children || watched_cpu_part(total) < 1;
    if (is_level || entry.rest <= 0 || !has_missed) return;
    has_rest_ = true;
    observations.push_back({.event = entry.event,
                            .place = {.thread = Thread{.name = rest_name()}},
                            .amount = static_cast<long double>(std::exchange(entry.rest, 0)),
                            .is_only_part = true});
  }

  Target target_;
  std::unique_ptr<Meter> others_;
  std::vector<Entry> entries_;
  std::unique_ptr<TaskLedger> ledger_;
  Instant read_at_;
  Share whole_;
  TickRounding rounding_;
  bool stopped_ = false;
  bool has_rest_ = false;
};

}  // namespace

std::unique_ptr<Meter> make_task_meter(const std::vector<AccountEntry>& entries,
                                       const Target& target, std::unique_ptr<Meter> others) {
  return std::make_unique<TaskMeter>(entries, target, std::move(others));
}

}  // namespace pm
