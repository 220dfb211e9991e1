#include "sources/proc/meter.h"

#include <algorithm>
#include <cerrno>

#include "base/immortal.h"
#include "base/text.h"
#include "os/files.h"
#include "process/child.h"
#include "sources/proc/accounting_meter.h"

namespace pm {
namespace {

class CommandAccounting final : public AccountingMeter {
 public:
  CommandAccounting(std::vector<AccountEntry> entries, const Target& target)
      : AccountingMeter{std::move(entries)}, child_{*target.child}, delayed_{target.delayed} {}

  void start() override {
    if (delayed_) AccountingMeter::start();
  }

  void finish(Observations& whole, Notes& notes) override {
    if (!child_.adopts_orphans()) {
      notes.emplace_back(
          "pm-stat could not adopt the command's orphans, so process accounting leaves out any "
          "process that outlived its parent.");
    }
    for (const AccountEntry& entry : entries()) {
      const bool peak = entry.account == Account::max_rss_bytes;
      if (!entry.last || (delayed_ && !peak)) continue;
      AccountEntry from_exec{entry.event, entry.account};
      whole.push_back(advance(from_exec, entry.last));
    }
  }

 private:
  Usage snapshot() override {
    Usage usage = child_.usage(detail());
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
    return observation;
  }

  [[nodiscard]] const Problem& why_unknown() const override {
    static const Problem& only_at_exit =
        immortal(Problem{"process accounting has this only for the whole command, when it ends"});
    return only_at_exit;
  }

  const Child& child_;
  bool delayed_;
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
  CgroupAccounting(std::vector<AccountEntry> entries, std::string folder)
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
  std::vector<AccountEntry> entries;
  for (const std::size_t index : own) {
    Event& event = events[index];
    const auto account = std::any_cast<Account>(event.detail);
    event.problem = accounting_problem(account, target);
    if (target.kind == TargetKind::cpus) event.scope = Scope::command;
    if (!event.problem) entries.push_back({index, account, event.total_only, event.is_fallback});
  }
  if (entries.empty()) return nullptr;
  if (is_own_process(target)) return std::make_unique<OwnAccounting>(std::move(entries));
  if (target.kind == TargetKind::process) {
    return make_process_accounting(std::move(entries), target.pid);
  }
  if (target.kind == TargetKind::cgroup) {
    return std::make_unique<CgroupAccounting>(std::move(entries), target.cgroup.unified_folder);
  }
  if (target.child == nullptr) return nullptr;
  return std::make_unique<CommandAccounting>(std::move(entries), target);
}

}  // namespace pm
