#include "sources/proc/meter.h"

#include <algorithm>
#include <cerrno>
#include <iterator>

#include "base/immortal.h"
#include "base/text.h"
#include "os/files.h"
#include "process/child.h"
#include "process/process.h"
#include "sources/proc/accounting_meter.h"
#include "sources/proc/cgroup_reader.h"
#include "sources/proc/tasks/meter.h"
#include "sources/proc/tasks/task_files.h"
#include "sources/proc/tick_rounding.h"

namespace pm {
namespace {

// Those that have waited for a child meanwhile, or have ended and so made up for their rounding.
std::size_t changed_parents(const ReapedFaults& earlier, const ReapedFaults& now) {
  ReapedFaults changed;
  std::ranges::set_symmetric_difference(earlier, now, std::inserter(changed, changed.end()));
  return changed.size();
}

class CommandAccounting final : public AccountingMeter {
 public:
  CommandAccounting(std::vector<AccountEntry> entries, const Target& target)
      : AccountingMeter{std::move(entries)}, child_{*target.child}, delayed_{target.delayed} {}

  void start() override {
    if (!delayed_) return;
    AccountingMeter::start();
    first_ = latest_;
    first_parents_ = reaped_.size();
  }

  void finish(Observations& whole, Notes& notes) override {
    // It is that of the last interval.
    rounding_ = {};
    if (!child_.adopts_orphans()) {
      notes.emplace_back(
          "pm-stat could not adopt the command's orphans, so process accounting leaves out any "
          "process that outlived its parent.");
    }
    for (const AccountEntry& entry : entries()) {
      if (delayed_ && cpu_time_accounts.has(entry.account))
        whole.push_back(time_since_delay(entry));
      const bool peak = entry.account == Account::max_rss_bytes;
      if (!entry.last || (delayed_ && !peak)) continue;
      AccountEntry from_exec{entry.event, entry.account};
      whole.push_back(advance(from_exec, entry.last));
    }
  }

 private:
  // The times at the end are exact, while those at the start were rounded down to ticks.
  Observation time_since_delay(AccountEntry entry) {
    Usage last = latest_;
    LateTicks times;
    times.start(first_);
    times.hold_back(last);
    entry.last = first_[entry.account];
    Observation observation = advance(entry, last[entry.account]);
    const std::uint64_t cpu_ns =
        excess(last[Account::cpu_ns].value_or(0), first_[Account::cpu_ns].value_or(0));
    TickRounding{cpu_ns, first_parents_}.mark_total(observation);
    return observation;
  }

  Usage snapshot() override {
    const std::uint64_t earlier_ns = latest_[Account::cpu_ns].value_or(0);
    const ReapedFaults earlier = std::exchange(reaped_, {});
    Usage& usage = latest_ = child_.usage(wanted(), &reaped_);
    rounding_ = {excess(usage[Account::cpu_ns].value_or(0), earlier_ns),
                 changed_parents(earlier, reaped_)};
    // wait4() includes the memory that the process had before its exec, so a peak below that is
    // unknown. While the command runs, the peak comes from /proc, which leaves it out.
    auto& peak = usage[Account::max_rss_bytes];
    if (peak && *peak <= child_.rss_floor_bytes() && child_.exit_code()) peak = 0;
    return usage;
  }

  Observation advance(AccountEntry& entry, std::optional<std::uint64_t> now) override {
    static const Problem& below_floor = immortal(Problem{
        "the command's peak memory is too small to tell from that of its process before exec"});
    Observation observation = AccountingMeter::advance(entry, now);
    if (entry.account == Account::max_rss_bytes && entry.last == 0)
      observation.problem = &below_floor;
    if (cpu_time_accounts.has(entry.account)) rounding_.mark(observation);
    return observation;
  }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& only_at_exit =
        immortal(Problem{"process accounting has this only for the whole command, when it ends"});
    return only_at_exit;
  }

  const Child& child_;
  bool delayed_;
  Usage latest_;
  ReapedFaults reaped_;
  // Between the last two snapshots.
  TickRounding rounding_;
  // At the end of the delay: the usage, and how many processes had waited for a child.
  Usage first_;
  std::size_t first_parents_ = 0;
};

// The library's own process, whose ended threads the kernel still accounts for.
class OwnAccounting final : public AccountingMeter {
 public:
  using AccountingMeter::AccountingMeter;

 private:
  [[nodiscard]] bool knows_switches() const override { return true; }

  Usage snapshot() override {
    rusage raw{};
    ::getrusage(RUSAGE_SELF, &raw);
    Usage usage{raw};
    // getrusage()'s peak includes the process's size before its exec.
    if (wanted().has(Account::max_rss_bytes)) {
      usage[Account::max_rss_bytes] =
          TaskFiles{::getpid(), ::gettid()}.of_process(memory_accounts)[Account::max_rss_bytes];
    }
    return usage;
  }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& unreadable = immortal(Problem{"/proc/self/status is not readable"});
    return unreadable;
  }
};

class CgroupAccounting final : public AccountingMeter {
 public:
  CgroupAccounting(std::vector<AccountEntry> entries, Cgroup cgroup)
      : AccountingMeter{std::move(entries)}, cgroup_{std::move(cgroup)} {}

 private:
  Usage snapshot() override { return reader_.read(cgroup_, wanted() | Accounts{Account::cpu_ns}); }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& removed = immortal(
        Problem{"the cgroup was removed or reset while it was measured, or could not be read"});
    return removed;
  }

  [[nodiscard]] const Problem& why_unreadable() const override { return why_unknown(); }

  Cgroup cgroup_;
  CgroupReader reader_;
};

bool is_own_process(const Target& target) {
  return target.kind == TargetKind::process && target.pid == ::getpid();
}

// Whether it comes from a look at each task, since the kernel has no total that is right.
bool needs_tasks(Account account, const Target& target) {
  if (target.counts_by_task() || target.kind == TargetKind::process) return true;
  if (wait_accounts.has(account) || account == Account::rss_bytes ||
      account == Account::lifetime_ns)
    return true;
  if (target.kind == TargetKind::cgroup) return !cgroup_usage(target.cgroup, {account})[account];
  return target.delayed && switch_accounts.has(account);
}

std::optional<Problem> accounting_problem(const Event& event, const Target& target) {
  const auto account = std::any_cast<Account>(event.detail);
  if (storage_accounts.has(account) && !path_exists("/proc/self/io") && errno == ENOENT) {
    return Problem{"this kernel keeps no I/O accounts (CONFIG_TASK_IO_ACCOUNTING)"};
  }
  if (wait_accounts.has(account) && !event.is_evidence && !kernel_keeps_scheduler_times()) {
    return Problem{"this kernel keeps no scheduler times for threads (CONFIG_SCHED_INFO)",
                   "pm-profile --wall shows where threads wait"};
  }
  if (target.kind == TargetKind::cpus && target.child == nullptr) {
    return Problem{"process accounting needs a command, a process or a cgroup",
                   "use sys:: events for CPUs"};
  }
  if (!storage_accounts.has(account) || target.kind != TargetKind::process) return std::nullopt;
  for (const pid_t pid : target.processes()) {
    if (read_file(fmt::format("/proc/{}/io", pid))) continue;
    return Problem{fmt::format("/proc/{}/io is not readable", pid),
                   "run pm-stat as the process's owner, or as root"};
  }
  return std::nullopt;
}

std::unique_ptr<Meter> open_totals(std::vector<AccountEntry> entries, const Target& target) {
  if (entries.empty()) return nullptr;
  if (is_own_process(target)) return std::make_unique<OwnAccounting>(std::move(entries));
  if (target.kind == TargetKind::cgroup)
    return std::make_unique<CgroupAccounting>(std::move(entries), target.cgroup);
  return std::make_unique<CommandAccounting>(std::move(entries), target);
}

}  // namespace

std::unique_ptr<Meter> open_accounting(Events& events, const std::vector<std::size_t>& own,
                                       const Target& target) {
  const bool is_own_proc = !proc_is_of_other_namespace();
  std::vector<AccountEntry> totals;
  std::vector<AccountEntry> of_tasks;
  for (const std::size_t index : own) {
    Event& event = events[index];
    const auto account = std::any_cast<Account>(event.detail);
    event.problem = accounting_problem(event, target);
    if (target.kind == TargetKind::cpus) event.scope = Scope::command;
    const bool by_task = is_own_process(target)
                             ? wait_accounts.has(account) || account == Account::rss_bytes
                             : needs_tasks(account, target);
    if (by_task && !is_own_proc) {
      event.problem = {"/proc belongs to another PID namespace, so its ids are not ours",
                       "mount it again, as unshare --mount-proc does"};
    }
    if (event.problem) continue;
    (by_task ? of_tasks : totals)
        .push_back({index, account, event.total_only, event.is_evidence, event.is_fallback});
  }
  // A thread's row needs every operand of a formula.
  if (target.split_by_threads() && !std::ranges::all_of(of_tasks, &AccountEntry::is_evidence))
    std::ranges::copy(std::exchange(totals, {}), std::back_inserter(of_tasks));
  // A command without a process is only a probe of what can be counted.
  if (target.kind == TargetKind::command && target.child == nullptr) return nullptr;
  auto meter = open_totals(std::move(totals), target);
  return of_tasks.empty() ? std::move(meter) : make_task_meter(of_tasks, target, std::move(meter));
}

}  // namespace pm
