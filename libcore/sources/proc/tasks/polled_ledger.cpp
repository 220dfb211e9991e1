// Finds a target's tasks by looking at /proc now and then, which leaves them undisturbed.
#include <unistd.h>

#include <set>

#include "process/child.h"
#include "process/process.h"
#include "sources/proc/cgroup_reader.h"
#include "sources/proc/tasks/ledger.h"
#include "sources/proc/tasks/look_budget.h"
#include "sources/proc/tasks/new_tasks.h"
#include "sources/proc/tasks/reaped_balance.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_period = 20ms;
// The kernel can take memory from a process that does not run.
constexpr Duration idle_refresh_period = 10s;

class PolledLedger final : public TaskLedger {
 public:
  PolledLedger(const Target& target, Accounts wanted, Polling polling)
      : TaskLedger{target, wanted}, polling_{polling}, opened_{Clock::now()} {
    // The threads' CPU time shows how much was missed.
    if ((needs_threads() || is_cgroup()) && !from_threads_.has(Account::cpu_ns) &&
        kernel_keeps_scheduler_times())
      from_threads_ |= {Account::cpu_ns};
    if (is_cgroup()) {
      const Usage kept = cgroup_usage(target.cgroup, wanted_ | Accounts{Account::cpu_ns});
      (wanted_ | Accounts{Account::cpu_ns}).for_each([&](Account account) {
        if (kept[account]) from_cgroup_ |= {account};
      });
    }
    from_parents_ = ReapedBalance::accounts - from_cgroup_;
    if (from_cgroup_.has(Account::cpu_ns)) from_parents_ = from_parents_ & wanted_;
    complete_ = from_cgroup_ | from_parents_;
    total_from_processes_ = total_from_processes_ - from_cgroup_;
    total_from_threads_ = total_from_threads_ - complete_;
    checks_threads_by_process_ = (from_threads_ & from_parents_).has(Account::cpu_ns);
    if (is_command()) target.child->add_listener(*this);
    if (target.kind == TargetKind::process) add_named_processes();
  }

  [[nodiscard]] Duration poll_period() const override {
    const Duration floor =
        polling_.is_light ? std::min<Duration>((Clock::now() - opened_) / 20, 1s) : 0s;
    return std::max({shortest_period, floor, for_processes_.pause()});
  }
  void poll() override {
    add_command();
    const bool with_threads = needs_threads() && for_threads_.pause() <= 0s;
    if (with_threads || for_search_.pause() <= 0s) for_search_.spend_on([this] { search(); });
    if (with_threads) for_threads_.spend_on([this] { look_at_threads(); });
    // A read may have used up the time meanwhile.
    if (for_processes_.pause() <= 0s) for_processes_.spend_on([this] { look_at_processes(); });
  }

  void look(Depth depth) override {
    if (is_too_early()) return;
    add_command();
    // A process's clock lacks the turn on a CPU that it is in the middle of.
    if (depth == Depth::last) {
      for (auto& entry : members_) entry.second.cpu_ns_at_process.reset();
    }
    if (depth >= Depth::threads || for_search_.allows_at_read())
      for_search_.spend_on([this] { search(); });
    if (depth >= Depth::threads && needs_threads())
      for_threads_.spend_on([this] { look_at_threads(); });
    for_processes_.spend_on([this] { look_at_processes(); });
    const auto is_open = [](const auto& entry) { return entry.second.balance.is_open(); };
    // One more look settles what the last one found, and another what that one did.
    for (int more = 0; more < 2 && std::ranges::any_of(members_, is_open); ++more)
      look_at_processes();
    for (auto& entry : members_)
      total_.parents += std::exchange(entry.second.has_reaped, false) ? 1 : 0;
  }

  void born(pid_t /*thread*/) override {}

  // Our own child stays until we have looked at it.
  void ended(pid_t pid) override {
    if (is_too_early() || !is_thread_of(pid, pid)) return;
    add_command();
    add(pid);
    const auto found = members_.find(pid);
    if (found == members_.end()) return;
    Member& member = found->second;
    const auto first = member.process.threads.find(pid);
    if (TaskFiles files{pid, pid}; first != member.process.threads.end() && needs_threads())
      update_thread(member.process, first->second, files, wanted_ | from_threads_, Clock::now());
    if (first != member.process.threads.end()) first->second.is_exiting = true;
    member.cpu_ns_at_process.reset();
    look_at(member);
    member.is_final = true;
  }

 private:
  struct Member {
    ProcessRecord process;
    TaskFiles files{process.pid, process.pid};
    pid_t parent = 0;
    std::uint64_t start_ticks = 0;
    ReapedBalance balance;
    // Those that it already had, where they are not measured.
    std::set<pid_t> other_children;
    // Its CPU time just before the last look at itself, at its threads and at its children. While
    // that stands, it has done nothing that the look could have missed.
    std::optional<std::uint64_t> cpu_ns_at_process;
    std::optional<std::uint64_t> cpu_ns_at_threads;
    std::optional<std::uint64_t> cpu_ns_at_search;
    std::optional<std::uint64_t> memory_stamp;
    Instant read_at;
    // The start of its life, or of the watch.
    Instant since;
    bool is_new = false;
    bool had_brief_child = false;
    // Whether it has waited for a child since the last look().
    bool has_reaped = false;
    // Whether it has been read since it ended.
    bool is_final = false;
  };

  [[nodiscard]] bool is_cgroup() const { return target_.kind == TargetKind::cgroup; }
  [[nodiscard]] bool keeps_balances() const { return !from_parents_.empty(); }
  [[nodiscard]] bool is_command() const {
    return !is_cgroup() && target_.kind != TargetKind::process;
  }

  // A short command is over before a light ledger has cost anything.
  bool is_too_early() {
    const bool early = polling_.is_light && is_command() && !has_command_ && !target_.delayed;
    if (early) total_.unreadable = wanted_;
    return early;
  }

  void for_each_process(const std::function<void(ProcessRecord&)>& visit) override {
    for (auto& entry : members_) visit(entry.second.process);
  }

  void add_named_processes() {
    for (const pid_t pid : target_.processes()) add(pid);
    // The first search finds the rest of a tree, and takes none of it for new.
    if (target_.tree) return;
    searched_ = opened_;
    for (auto& [pid, member] : members_) {
      for (const pid_t child : children_of(pid).value_or(std::vector<pid_t>{})) {
        if (!members_.contains(child)) member.other_children.insert(child);
      }
    }
  }

  void add_command() {
    if (!is_command() || std::exchange(has_command_, true)) return;
    total_.unreadable = {};
    const pid_t pid = target_.child->pid();
    Member member{.process = new_command(),
                  .parent = ::getpid(),
                  .start_ticks = TaskFiles{pid, pid}.process_start_ticks().value_or(0),
                  .since = target_.child->exec_time(),
                  .is_new = true};
    member.balance.update(nothing_used());
    members_.emplace(pid, std::move(member));
    searched_ = target_.child->exec_time();
  }

  // False if it is known already, or gone.
  bool add(pid_t pid) {
    if (members_.contains(pid)) return false;
    TaskFiles files{pid, pid};
    // Every look reads these. Inside a user's program, no file stays open.
    if (target_.has_event_loop) files.open_ahead(fault_accounts | (wanted_ & wait_accounts), false);
    const auto ticks = files.process_start_ticks();
    if (!ticks && process_exists(pid)) total_.unreadable = wanted_ - from_cgroup_;
    if (!ticks) return false;
    // One that joins a cgroup brings its past along, which is none of the cgroup's.
    const Instant now = Clock::now();
    const Instant start = std::min(instant_of_start(*ticks), now);
    const bool is_new =
        searched_ && start + Duration{tick_ns()} >= (is_cgroup() ? *searched_ : opened_);
    const Usage before = is_new ? nothing_used() : Usage{};
    // Its start is known only to a tick, but it has lived for as long as it has run.
    const Duration ran{std::min(files.process_cpu_ns().value_or(0), tick_ns())};
    const Instant since = is_new ? std::max(std::min(start, now - ran), opened_) : now;
    Member member{.process = new_process(pid, files.parent(), since, before),
                  .parent = files.parent(),
                  .start_ticks = *ticks,
                  .since = since,
                  .is_new = is_new};
    member.files = std::move(files);
    member.balance.update(before);
    if (is_new) member.process.threads.emplace(pid, ThreadRecord{since, before});
    members_.emplace(pid, std::move(member));
    return true;
  }

  // Finds new processes.
  void search() {
    const Instant now = Clock::now();
    // In a cgroup, any new id lists all: a child is known to be outside it only once it has aged.
    auto parents = new_tasks_.parents(is_cgroup() ? 0 : members_.size());
    // A container can fake /proc/loadavg, which has the newest id, so all are listed now and then.
    if (now - listed_all_at_ >= idle_refresh_period) parents.reset();
    if (!parents) listed_all_at_ = now;
    std::vector<pid_t> found;
    if (is_cgroup()) {
      found = processes_in_cgroup(target_.cgroup);
      const std::set<pid_t> inside{found.begin(), found.end()};
      // The list lacks one that is exiting, but its parent gets its totals only by waiting for it.
      remove_if([&](pid_t pid) {
        return !inside.contains(pid) && !TaskFiles{pid, pid}.is_exiting();
      });
    } else if (is_command() && (!parents || !parents->empty())) {
      found = target_.child->own_processes().pids;
    }
    for (const pid_t pid : found) add(pid);
    if (keeps_balances() && polling_.follows_children) search_children(parents, now);
    searched_ = now;
  }

  // Lists the children of `parents`, or of all without any, and of those that are new.
  void search_children(const std::optional<std::set<pid_t>>& parents, Instant now) {
    std::vector<pid_t> pending;
    for (auto& [pid, member] : members_) {
      if (parents && parents->contains(pid)) member.cpu_ns_at_search.reset();
      if (!parents || !member.cpu_ns_at_search) pending.push_back(pid);
    }
    // pm-stat can be a child of the shell whose tree it watches.
    const pid_t self = ::getpid();
    for (std::size_t i = 0; i < pending.size(); ++i) {
      Member& member = members_.at(pending[i]);
      for (const pid_t child : children_if_it_ran(member)) {
        if (!is_cgroup()) {
          if (child != self && !member.other_children.contains(child) && add(child))
            pending.push_back(child);
        } else if (members_.contains(child)) {
          member.other_children.erase(child);
        } else if (is_of_other_cgroup(child, now)) {
          member.other_children.insert(child);
        }
      }
    }
  }

  // For a child that the cgroup does not list: whether it has had time to be listed. One that ends
  // unseen counts as the cgroup's, unless it had ended before the start.
  [[nodiscard]] bool is_of_other_cgroup(pid_t child, Instant now) const {
    TaskFiles files{child, child};
    return files.is_exiting() ? !searched_
                              : files.thread_start().value_or(now) + 2 * shortest_period < now;
  }

  std::vector<pid_t> children_if_it_ran(Member& member) {
    const pid_t pid = member.process.pid;
    const auto cpu_ns = process_clock_ns(pid, CpuClock::exact);
    if (!cpu_ns || std::exchange(member.cpu_ns_at_search, cpu_ns) == cpu_ns) return {};
    if (auto children = children_of(pid)) return std::move(*children);
    // Some kernels have no such lists. A parent then still collects its new children's totals.
    if ((errno != ENOENT || target_.tree) && !is_cgroup() && process_exists(pid)) {
      total_.unreadable = wanted_;
      member.cpu_ns_at_search.reset();
    }
    return {};
  }

  void look_at_threads() {
    const Instant now = Clock::now();
    for (auto& [pid, member] : members_) {
      const auto cpu_ns = process_clock_ns(pid, CpuClock::exact);
      if (!cpu_ns || member.is_final) continue;
      look_at_threads_of(member, cpu_ns != member.cpu_ns_at_threads);
      member.cpu_ns_at_threads = cpu_ns;
    }
    threads_seen_ = now;
  }

  void look_at_threads_of(Member& member, bool has_run) {
    ProcessRecord& process = member.process;
    member.files.start_next_look();
    for (const pid_t id : has_run ? member.files.threads() : std::vector<pid_t>{}) {
      if (process.threads.contains(id)) continue;
      const bool is_new = member.is_new || member.cpu_ns_at_threads;
      const Instant now = Clock::now();
      const Instant start = is_new ? TaskFiles{process.pid, id}.thread_start().value_or(now) : now;
      process.threads.emplace(
          id,
          ThreadRecord{std::clamp(start, std::min(std::max(threads_seen_, member.since), now), now),
                       is_new ? nothing_used() : Usage{}});
    }
    for (auto next = process.threads.begin(); next != process.threads.end();) {
      auto& [id, thread] = *next++;
      TaskFiles other{process.pid, id};
      TaskFiles& files = id == process.pid ? member.files : other;
      // A first thread that has ended stays for as long as the others run.
      if (has_run && wanted_.has_any(wait_accounts) && files.state() == 'Z')
        thread.is_exiting = true;
      const Instant now = Clock::now();
      if (!update_thread(process, thread, files, has_run ? from_threads_ : Accounts{}, now))
        end_thread(process, id, (now - thread.seen) / 2);
    }
  }

  // False if it is gone.
  bool look_at(Member& member) {
    ProcessRecord& process = member.process;
    const Instant now = Clock::now();
    TaskFiles& files = member.files;
    files.start_next_look();
    const auto cpu_ns = files.process_cpu_ns();
    if (!cpu_ns) return false;
    if (std::exchange(member.cpu_ns_at_process, cpu_ns) == cpu_ns &&
        now - member.read_at < idle_refresh_period)
      return member.is_final || update_process(process, files, {}, now);

    const auto ticks = files.process_start_ticks();
    if (ticks ? ticks != member.start_ticks && member.start_ticks != 0
              : !process_exists(process.pid))
      return false;
    member.read_at = now;
    if (ticks) member.parent = files.parent();
    if (keeps_balances()) update_balance(member, files);
    // Once the first thread has ended, only the others show the process's memory and arguments.
    const std::vector<pid_t> others = files.has_ended() ? files.threads() : std::vector<pid_t>{};
    std::optional<TaskFiles> other;
    if (others.size() > 1) other.emplace(process.pid, others[others[0] == process.pid ? 1 : 0]);
    TaskFiles& live = other ? *other : files;
    // Its arguments seldom change unless its memory does, or it is young.
    const std::uint64_t stamp = live.memory_stamp();
    const bool has_changed =
        std::exchange(member.memory_stamp, stamp) != stamp || now - member.since < 1s;
    if (!update_process(process, live,
                        has_changed ? process_accounts : process_accounts - memory_accounts,
                        member.is_final ? process.seen : now))
      return false;
    if (has_changed) read_command(process, live);
    member.is_final = others.size() == 1;
    if (member.is_final) process.rss_bytes = 0;
    return true;
  }

  void update_balance(Member& member, TaskFiles& files) {
    const Usage reaped = files.of_reaped(wanted_);
    (from_parents_ & wanted_).for_each([&](Account account) {
      const bool may_lack = storage_accounts.has(account) && member.balance.last()[account];
      if (!reaped[account] && !may_lack && !files.has_ended()) total_.unreadable |= {account};
    });
    const auto earlier_faults = member.balance.last()[Account::faults];
    member.balance.update(reaped);
    if (reaped[Account::faults] == earlier_faults) return;
    if (std::erase_if(member.other_children, [](pid_t pid) { return !process_exists(pid); }) > 0) {
      member.balance.write_off();
    } else if (earlier_faults && polling_.follows_children && from_parents_.has(Account::cpu_ns)) {
      member.has_reaped = true;
    }
  }

  void look_at_processes() {
    remove_if([this](pid_t pid) { return !look_at(members_.at(pid)); });
    std::uint64_t rss_bytes = 0;
    for (auto& entry : members_) {
      settle(entry.second);
      rss_bytes += entry.second.process.rss_bytes;
    }
    if (!from_cgroup_.has(Account::rss_bytes)) note_memory(rss_bytes);
    if (!from_cgroup_.empty()) look_at_cgroup();
  }

  void settle(Member& member) {
    Share unseen;
    if (!member.balance.settle(unseen)) {
      unseen.processes.missed_ns = static_cast<std::uint64_t>((poll_period() / 2).count());
      // For each such child that a look has caught, many can have slipped through.
      if (member.had_brief_child && polling_.follows_children && keeps_balances())
        total_.lost = from_parents_ | (from_threads_ - from_cgroup_);
    }
    if (!member.balance.is_open()) member.had_brief_child = false;
    if (polling_.follows_children) unseen.collected_cpu_ns = unseen.amounts[Account::cpu_ns];
    if (checks_threads_by_process_) unseen.all_cpu_ns = unseen.collected_cpu_ns;
    unseen.has_unseen_children = unseen.amounts[Account::faults] > 0;
    unseen.gap_is_certain = unseen.has_unseen_children && from_cgroup_.has(Account::cpu_ns);
    total_.add(unseen, wanted_ & (polling_.follows_children ? from_parents_ : storage_accounts));
  }

  void remove_if(const std::function<bool(pid_t)>& is_gone) {
    std::vector<pid_t> gone;
    for (const auto& entry : members_) {
      if (is_gone(entry.first)) gone.push_back(entry.first);
    }
    // Children go first, as their parent hands their totals on with its own.
    const auto depth = [this](pid_t pid) {
      std::size_t steps = 0;
      for (; members_.contains(pid) && steps <= members_.size(); ++steps)
        pid = members_.at(pid).parent;
      return steps;
    };
    std::ranges::sort(gone, std::greater{}, depth);
    for (const pid_t pid : gone) remove(members_.at(pid));
    // Orphans have another parent now.
    for (auto& entry : members_) {
      if (std::ranges::count(gone, entry.second.parent) > 0) entry.second.cpu_ns_at_process.reset();
    }
  }

  void remove(Member& member) {
    const pid_t pid = member.process.pid;
    const Duration missed = member.is_final ? 0ns : (Clock::now() - member.process.seen) / 2;
    const auto parent = keeps_balances() ? members_.find(member.parent) : members_.end();
    // One that has only left the cgroup will bring its parent a past that is not the cgroup's.
    const bool has_left = is_cgroup() && process_exists(pid) && !TaskFiles{pid, pid}.is_exiting();
    if (parent != members_.end() && has_left) {
      parent->second.other_children.insert(pid);
    } else if (parent != members_.end()) {
      parent->second.balance.deduct(member.balance, member.process.last);
      parent->second.cpu_ns_at_process.reset();
      parent->second.had_brief_child |= member.process.seen - member.since < 2 * poll_period();
    } else {
      settle(member);
      settle(member);
      total_.parents += member.has_reaped ? 1 : 0;
      if (keeps_balances())
        total_.processes.missed_ns += static_cast<std::uint64_t>(missed.count());
    }
    end_process(member.process, missed);
    members_.erase(pid);
  }

  void look_at_cgroup() {
    const Usage now = cgroup_reader_.read(target_.cgroup, from_cgroup_);
    const Usage before = std::exchange(cgroup_last_, now).value_or(now);
    Share used;
    (from_cgroup_ - memory_accounts).for_each([&](Account account) {
      if (now[account] && before[account]) {
        used.amounts[account] = excess(*now[account], *before[account]);
      } else {
        used.unreadable |= {account};
      }
    });
    // Only the cgroup's CPU time shows how much of the other accounts was missed.
    if (used.unreadable.has(Account::cpu_ns)) total_.unreadable |= wanted_ - from_cgroup_;
    if (from_threads_.has(Account::cpu_ns)) used.all_cpu_ns = used.amounts[Account::cpu_ns];
    total_.add(used, from_cgroup_ & wanted_);
    if (now[Account::rss_bytes]) note_memory(*now[Account::rss_bytes]);
  }

  Polling polling_;
  // The accounts that parents collect of their children, where no cgroup keeps them.
  Accounts from_parents_;
  Instant opened_;
  std::optional<Instant> searched_;
  std::map<pid_t, Member> members_;
  bool has_command_ = false;
  std::optional<Usage> cgroup_last_;
  CgroupReader cgroup_reader_;
  NewTasks new_tasks_;
  Instant listed_all_at_;
  Instant threads_seen_;
  LookBudget for_search_;
  // The dearest kind of look gets less time if only the verdict wants it.
  LookBudget for_threads_{LookBudget::usual_pause_factor * (polling_.is_light ? 2 : 1)};
  LookBudget for_processes_;
};

}  // namespace

std::unique_ptr<TaskLedger> make_polled_ledger(const Target& target, Accounts wanted,
                                               Polling polling) {
  return std::make_unique<PolledLedger>(target, wanted, polling);
}

}  // namespace pm
