#include "sources/proc/meter.h"

#include <algorithm>
#include <cerrno>

#include "os/child.h"
#include "os/files.h"
#include "os/immortal.h"
#include "os/process.h"
#include "os/text.h"
#include "sources/reasons.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

struct Entry {
  std::size_t event = 0;
  Account account{};
  bool total_only = false;
  // The running total at the previous read, or the peak so far. Empty once it was unknown.
  std::optional<std::uint64_t> last = 0;
};

bool counts_switches(Account account) {
  return account == Account::switches || account == Account::voluntary_switches ||
         account == Account::involuntary_switches;
}

bool counts_storage(Account account) {
  return account == Account::read_bytes || account == Account::write_bytes;
}

const Problem& unreadable_accounts() {
  static const Problem& problem = immortal(
      Problem{"a process's accounts could not be read from /proc at that moment",
              "it may belong to another user; else check free memory and the limit on open files"});
  return problem;
}

// Differences successive snapshots, which the subclasses take.
class AccountingMeter : public Meter {
 public:
  explicit AccountingMeter(std::vector<Entry> entries) : entries_{std::move(entries)} {
    for (const Entry& entry : entries_) {
      detail_.peak |= entry.account == Account::max_rss_bytes;
      detail_.storage |= counts_storage(entry.account);
    }
  }

  void start() override {
    const Usage usage = snapshot();
    for (Entry& entry : entries_) entry.last = usage[entry.account];
  }

  void stop() override { stopped_ = true; }

  void read(Samples& samples) override {
    const auto is_due = [this](const Entry& entry) { return stopped_ || !entry.total_only; };

    const bool needed = std::ranges::any_of(entries_, [&](const Entry& entry) {
      return stopped_ || (is_due(entry) && (knows_switches() || !counts_switches(entry.account)));
    });
    const Usage usage = needed ? snapshot() : Usage{};
    failed_ = needed && !usage[Account::cpu_ns];
    for (Entry& entry : entries_) {
      if (is_due(entry)) samples.push_back(advance(entry, usage[entry.account]));
    }
  }

 protected:
  virtual Usage snapshot() = 0;
  // Whether a snapshot before the end has context switches.
  [[nodiscard]] virtual bool knows_switches() const { return false; }
  // For the peak and context switches, which a snapshot can lack, and for one that failed.
  [[nodiscard]] virtual const Problem& why_unknown() const = 0;
  [[nodiscard]] virtual const Problem& why_unreadable() const { return unreadable_accounts(); }

  [[nodiscard]] UsageDetail detail() const { return detail_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  virtual Sample advance(Entry& entry, std::optional<std::uint64_t> now) {
    Sample sample{.event = entry.event};
    if (entry.account == Account::max_rss_bytes && now && !entry.last) entry.last = 0;
    if (!now || !entry.last) {
      entry.last = now;
      const bool can_lack =
          entry.account == Account::max_rss_bytes || counts_switches(entry.account);
      sample.problem = can_lack && !failed_ ? &why_unknown() : &why_unreadable();
      return sample;
    }
    // A snapshot can miss a process that is just being reaped; the next one has it again.
    sample.reading.count = excess(*now, *entry.last);
    *entry.last += sample.reading.count;
    sample.level = static_cast<double>(*entry.last);
    return sample;
  }

 private:
  std::vector<Entry> entries_;
  UsageDetail detail_;
  bool stopped_ = false;
  bool failed_ = false;
};

class CommandAccounting final : public AccountingMeter {
 public:
  CommandAccounting(std::vector<Entry> entries, const Target& target)
      : AccountingMeter{std::move(entries)}, child_{*target.child}, delayed_{target.delayed} {}

  void start() override {
    if (delayed_) AccountingMeter::start();
  }

  void finish(Samples& whole, Notes& notes) override {
    if (!child_.adopts_orphans()) {
      notes.emplace_back(
          "pm-stat could not adopt the command's orphans, so process accounting leaves out any "
          "process that outlived its parent.");
    }
    for (const Entry& entry : entries()) {
      const bool peak = entry.account == Account::max_rss_bytes;
      if (!entry.last || (delayed_ && !peak)) continue;
      Entry from_exec{entry.event, entry.account};
      whole.push_back(advance(from_exec, entry.last));
    }
  }

 private:
  Usage snapshot() override {
    Usage usage = child_.usage(detail());
    // Until it ends, the peak is read from the command's own memory, and has no floor.
    auto& peak = usage[Account::max_rss_bytes];
    if (peak && *peak <= child_.rss_floor_bytes() && child_.exit_code()) peak = 0;
    return usage;
  }

  Sample advance(Entry& entry, std::optional<std::uint64_t> now) override {
    static const Problem& below_floor = immortal(Problem{
        "the command's peak memory is too small to tell from that of its process before exec"});
    Sample sample = AccountingMeter::advance(entry, now);
    if (entry.account == Account::max_rss_bytes && entry.last == 0) sample.problem = &below_floor;
    return sample;
  }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& only_at_exit =
        immortal(Problem{"process accounting has this only for the whole command, when it ends"});
    return only_at_exit;
  }

  const Child& child_;
  bool delayed_;
};

// /proc/PID goes when the parent reaps the process, so its last moments may be missed.
class ProcessAccounting final : public AccountingMeter {
 public:
  ProcessAccounting(std::vector<Entry> entries, pid_t pid)
      : AccountingMeter{std::move(entries)}, pid_{pid} {}

  [[nodiscard]] Duration poll_period() const override { return 50ms; }
  void poll() override {
    const auto usage = process_usage(pid_, Reaped::left_out, detail());
    gone_ = !usage;
    if (gone_) return;
    known_ = *usage;
    known_at_ = Clock::now();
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
  }

  void read(Samples& samples) override {
    const std::size_t first = samples.size();
    AccountingMeter::read(samples);
    if (samples.size() == first) return;
    const Instant now = gone_ ? Clock::now() : known_at_;
    for (std::size_t i = first; i < samples.size(); ++i) {
      samples[i].reading.enabled_ns = static_cast<std::uint64_t>((now - read_at_).count());
      samples[i].reading.running_ns =
          static_cast<std::uint64_t>(std::max(known_at_ - read_at_, Duration{}).count());
      if (samples[i].reading.running_ns == 0) samples[i].problem = &why_unknown();
    }
    read_at_ = now;
  }

  void finish(Samples& whole, Notes& notes) override {
    // Whole ticks would give a process that hardly ran either nothing, or several times too much.
    static const Problem& too_little =
        immortal(Problem{reasons::no_tick, "see task-clock, or measure for longer"});
    const std::uint64_t cpu_ns = excess(known_[Account::cpu_ns].value_or(0), first_cpu_ns_);
    for (const Entry& entry : entries()) {
      const bool in_ticks =
          entry.account == Account::user_ns || entry.account == Account::system_ns;
      if (in_ticks && cpu_ns > 0 && cpu_ns < 2 * tick_ns())
        whole.push_back({.event = entry.event, .problem = &too_little});
    }
    const auto with_children = process_usage(pid_, Reaped::included, {});
    const bool reaped_any =
        with_children && known_[Account::faults] &&
        process_usage(pid_, Reaped::left_out, {}).value_or(known_)[Account::faults] <
            (*with_children)[Account::faults];
    if (reaped_any || !children_of(pid_).value_or(std::vector<pid_t>{}).empty()) {
      notes.emplace_back("Process accounting covers the process's threads, but not its children.");
    }
  }

 private:
  Usage snapshot() override {
    poll();
    return known_;
  }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& ended = immortal(Problem{
        "the process had ended, or its first thread had no memory, when its accounting was read",
        "run it as pm-stat's command"});
    return ended;
  }

  pid_t pid_;
  Usage known_;
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t first_cpu_ns_ = 0;
  Instant known_at_;
  Instant read_at_;
  bool gone_ = false;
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
    // That peak includes the process's size before its exec.
    if (detail().peak) {
      usage[Account::max_rss_bytes] = process_usage(::getpid(), Reaped::left_out, detail())
                                          .value_or(Usage{})[Account::max_rss_bytes];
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
  CgroupAccounting(std::vector<Entry> entries, std::string folder)
      : AccountingMeter{std::move(entries)}, folder_{std::move(folder)} {}

 private:
  Usage snapshot() override { return cgroup_usage(folder_); }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& removed =
        immortal(Problem{"the cgroup was removed while it was measured, or could not be read"});
    return removed;
  }

  [[nodiscard]] const Problem& why_unreadable() const override { return why_unknown(); }

  std::string folder_;
};

bool is_own_process(const Target& target) {
  return target.kind == TargetKind::process && target.pid == ::getpid();
}

std::optional<Problem> accounting_problem(Account account, const Target& target) {
  if (counts_storage(account) && !path_exists("/proc/self/io") && errno == ENOENT) {
    return Problem{"this kernel keeps no I/O accounts (CONFIG_TASK_IO_ACCOUNTING)"};
  }
  if (is_own_process(target)) return std::nullopt;
  if (target.kind == TargetKind::cgroup) {
    const std::string& folder = target.cgroup.unified_folder;
    if (!folder.empty() && cgroup_usage(folder)[account]) return std::nullopt;
    return Problem{"this cgroup keeps no such account", "measure a command or a process instead"};
  }
  if (target.kind == TargetKind::cpus && target.child == nullptr) {
    return Problem{"process accounting needs a command, a process or a cgroup",
                   "use sys:: events for CPUs"};
  }
  if (counts_switches(account) && (target.kind == TargetKind::process || target.delayed)) {
    return Problem{"process accounting gives context switches only for a whole command",
                   "run it as pm-stat's command, without -D"};
  }
  if (counts_storage(account) && target.kind == TargetKind::process &&
      !read_file(fmt::format("/proc/{}/io", target.pid))) {
    return Problem{fmt::format("/proc/{}/io is not readable", target.pid),
                   "run pm-stat as the process's owner, or as root"};
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Meter> open_accounting(Events& events, const std::vector<std::size_t>& own,
                                       const Target& target) {
  std::vector<Entry> entries;
  for (const std::size_t index : own) {
    Event& event = events[index];
    const auto account = std::any_cast<Account>(event.detail);
    event.problem = accounting_problem(account, target);
    if (target.kind == TargetKind::cpus) event.scope = Scope::command;
    if (!event.problem) entries.push_back({index, account, event.total_only});
  }
  if (entries.empty()) return nullptr;
  if (is_own_process(target)) return std::make_unique<OwnAccounting>(std::move(entries));
  if (target.kind == TargetKind::process) {
    return std::make_unique<ProcessAccounting>(std::move(entries), target.pid);
  }
  if (target.kind == TargetKind::cgroup) {
    return std::make_unique<CgroupAccounting>(std::move(entries), target.cgroup.unified_folder);
  }
  if (target.child == nullptr) return nullptr;
  return std::make_unique<CommandAccounting>(std::move(entries), target);
}

}  // namespace pm
