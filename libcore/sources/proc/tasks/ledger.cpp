#include "sources/proc/tasks/ledger.h"

#include <unistd.h>

#include <utility>

#include "process/child.h"
#include "process/process.h"

namespace pm {
namespace {

constexpr Accounts computed_accounts{Account::blocked_ns, Account::lifetime_ns};
constexpr Accounts thread_accounts = switch_accounts | storage_accounts | wait_accounts;

// Moves `last` up to `now`. Without an earlier value there is no increase, which is a fault unless
// this is the first look.
Share increase(Usage& last, const Usage& now, Accounts accounts, bool is_first) {
  Share used;
  (accounts - memory_accounts - computed_accounts).for_each([&](Account account) {
    if (!now[account] || (!last[account] && !is_first)) used.unreadable |= {account};
    if (!now[account]) return;
    if (!last[account]) last[account] = now[account];
    used.amounts[account] = excess(*now[account], *last[account]);
    // The ratio of the two modes moves with each tick, but their sum must stay the CPU time.
    if (account == Account::user_ns)
      used.amounts[account] = std::min(used.amounts[account], used.amounts[Account::cpu_ns]);
    if (account == Account::system_ns)
      used.amounts[account] = used.amounts[Account::cpu_ns] - used.amounts[Account::user_ns];
    *last[account] += used.amounts[account];
  });
  return used;
}

// With the accounts that they are computed from.
Accounts with_inputs(Accounts accounts) {
  if (accounts.has_any(wait_accounts)) accounts |= wait_accounts;
  if (accounts.has_any(mode_accounts)) accounts |= mode_accounts;
  if (accounts.has_any(wait_accounts | mode_accounts)) accounts |= {Account::cpu_ns};
  return accounts;
}

}  // namespace

TaskLedger::TaskLedger(const Target& target, Accounts wanted)
    : target_{target}, wanted_{with_inputs(wanted)}, from_threads_{wanted_ & thread_accounts} {
  const Accounts of_no_thread = memory_accounts | Accounts{Account::lifetime_ns};
  if (by_thread()) from_threads_ = wanted_ - of_no_thread;
  if (wanted_.has_any(wait_accounts)) from_threads_ |= {Account::cpu_ns};
  if (target.split_by_threads()) to_row_ = by_thread() ? wanted_ - of_no_thread : wanted_;
  total_from_threads_ = wanted_ & thread_accounts;
  if (target.child != nullptr && wanted_.has_any(wait_accounts)) target.child->note_queue_at_exec();
  total_from_processes_ = wanted_ & process_accounts;
}

Usage TaskLedger::nothing_used() {
  Usage usage{rusage{}};
  usage[Account::queued_ns] = 0;
  return usage;
}

TaskLedger::ProcessRecord TaskLedger::new_process(pid_t pid, pid_t parent, Instant since,
                                                  const Usage& before) {
  ProcessRecord process{.pid = pid, .last = before, .seen = since};
  if (!by_process()) return process;
  process.generation = pid_uses_.add(pid);
  process.labels = std::make_shared<ProcessLabels>(
      ProcessLabels{parent, "", to_seconds(std::max(since - origin_, Duration{}))});
  return process;
}

TaskLedger::ProcessRecord TaskLedger::new_command() {
  const Child& child = *target_.child;
  Usage before = child.usage_before_exec();
  before[Account::queued_ns] = child.queued_before_exec_ns();
  origin_ = child.exec_time();
  ProcessRecord process = new_process(child.pid(), ::getpid(), origin_, before);
  process.threads.emplace(child.pid(), ThreadRecord{origin_, before});
  return process;
}

void TaskLedger::add_waits(ThreadRecord& thread, bool stayed_ready, Instant now, Share& used) {
  using Since = Waits::Since;
  if (used.unreadable.has_any({Account::cpu_ns, Account::queued_ns})) {
    used.unreadable |= wait_accounts;
    return;
  }
  thread.cpu_ns += used.amounts[Account::cpu_ns];
  thread.kernel_queued_ns += used.amounts[Account::queued_ns];
  const Waits before = thread.waits;
  thread.waits.update(ns_between(thread.since, now), thread.cpu_ns, thread.kernel_queued_ns,
                      thread.is_exiting ? Since::ended_earlier
                      : stayed_ready    ? Since::always_ready
                                        : Since::may_have_slept);
  used.amounts[Account::queued_ns] = thread.waits.queued_ns() - before.queued_ns();
  used.amounts[Account::blocked_ns] = thread.waits.blocked_ns() - before.blocked_ns();
}

bool TaskLedger::update_thread(ProcessRecord& process, ThreadRecord& thread, TaskFiles& files,
                               Accounts accounts, Instant now) {
  accounts = accounts & from_threads_;
  Usage usage = files.of_thread(accounts);
  const auto sleeps = accounts.has_any(wait_accounts) && !thread.is_exiting
                          ? files.sleeps_if_ready()
                          : thread.sleeps_if_ready;
  for (const Account account : {Account::switches, Account::voluntary_switches}) {
    if (usage[account]) usage[account] = excess(*usage[account], thread.tracer_stops);
  }
  // Only root may read the I/O of a thread that has let go of its memory.
  if (!usage[Account::read_bytes] && thread.last[Account::read_bytes] &&
      accounts.has_any(storage_accounts) && !files.of_process(memory_accounts)[Account::rss_bytes])
    accounts = accounts - storage_accounts;

  Usage last = thread.last;
  Share used = increase(last, usage, accounts, thread.seen == thread.since);
  if (used.unreadable.has_any(accounts) && !is_thread_of(process.pid, files.thread())) return false;
  thread.last = last;
  const bool stayed_ready = std::exchange(thread.sleeps_if_ready, sleeps) == sleeps && sleeps;
  if (wanted_.has_any(wait_accounts)) add_waits(thread, stayed_ready, now, used);
  if (by_thread() && !accounts.empty() && !thread.is_exiting) thread.name = files.name();
  used.threads.watched_ns = ns_between(std::exchange(thread.seen, now), now);
  used.watched_cpu_ns = used.amounts[Account::cpu_ns];

  total_.add(used, total_from_threads_);
  if (by_thread()) thread.share.add(used, to_row_);
  if (by_process()) process.share.add(used, to_row_ & thread_accounts);
  return true;
}

bool TaskLedger::update_process(ProcessRecord& process, TaskFiles& files, Accounts accounts,
                                Instant now) {
  const bool is_idle = !accounts.has_any(process_accounts);
  // Faults show whether its parent has waited for it; see ReapedBalance.
  accounts = accounts & process_accounts & (wanted_ | Accounts{Account::cpu_ns, Account::faults});
  const Usage usage = is_idle ? Usage{} : files.of_process(accounts);
  Usage last = process.last;
  Share used = increase(last, usage, accounts, !std::exchange(process.was_read, true));
  if (used.unreadable.has_any(accounts) && !process_exists(process.pid)) return false;
  process.last = last;
  used.amounts[Account::lifetime_ns] = used.processes.watched_ns =
      ns_between(std::exchange(process.seen, now), now);
  used.collected_cpu_ns = used.amounts[Account::cpu_ns];
  if (checks_threads_by_process_) used.all_cpu_ns = used.collected_cpu_ns;

  if (const auto peak = usage[Account::max_rss_bytes]) {
    process.peak_bytes = std::max(process.peak_bytes, *peak);
    process.rss_bytes = usage[Account::rss_bytes].value_or(0);
    peak_bytes_ = std::max(peak_bytes_, *peak);
    // A timeline shows the memory at the end of each interval, and a total the most that was seen.
    if (!target_.has_intervals) used.amounts[Account::rss_bytes] = process.rss_bytes;
  }
  total_.add(used, total_from_processes_);
  process.share.add(used, to_row_ & process_accounts);
  return true;
}

void TaskLedger::read_command(ProcessRecord& process, TaskFiles& files) {
  if (!process.labels) return;
  std::string command = files.command();
  // A kernel thread has no arguments, nor has a process that has ended. ps shows them like this.
  if (command.empty() && process.labels->command.empty()) command = "[" + files.name() + "]";
  if (!command.empty()) process.labels->command = std::move(command);
}

void TaskLedger::end_thread(ProcessRecord& process, pid_t id, Duration missed) {
  const auto found = process.threads.find(id);
  const Share lost{.threads = {.missed_ns = static_cast<std::uint64_t>(missed.count())}};
  for (Share* share : {&total_, &process.share, &found->second.share}) share->add(lost, {});
  if (by_thread()) ended_.push_back(row_of(process, id, found->second));
  process.threads.erase(found);
}

void TaskLedger::end_process(ProcessRecord& process, Duration missed) {
  while (!process.threads.empty()) {
    const auto& [id, thread] = *process.threads.begin();
    end_thread(process, id,
               thread.is_exiting ? Duration{} : missed + (process.seen - thread.seen) / 2);
  }
  process.share.processes.missed_ns += static_cast<std::uint64_t>(missed.count());
  if (by_process()) ended_.push_back(row_of(process));
}

void TaskLedger::note_memory(std::uint64_t rss_bytes) {
  std::uint64_t& level = total_.amounts[Account::rss_bytes];
  level = target_.has_intervals ? rss_bytes : std::max(level, rss_bytes);
}

TaskLedger::Row TaskLedger::row_of(ProcessRecord& process) {
  Row row{{.pid = process.pid, .generation = process.generation, .process = process.labels},
          std::exchange(process.share, {})};
  row.share.amounts[Account::max_rss_bytes] = process.peak_bytes;
  std::uint64_t& rss_bytes = row.share.amounts[Account::rss_bytes];
  rss_bytes = std::max(rss_bytes, process.rss_bytes);
  return row;
}

TaskLedger::Row TaskLedger::row_of(const ProcessRecord& process, pid_t id, ThreadRecord& thread) {
  return {{id, process.pid, thread.name}, std::exchange(thread.share, {})};
}

void TaskLedger::restart() {
  look(Depth::threads);
  // What could not be read now has no start to count from.
  const Accounts unreadable = take_total().unreadable;
  total_.unreadable = unreadable;
  take_rows();
  origin_ = Clock::now();
  for_each_process([](ProcessRecord& process) {
    if (process.labels) process.labels->started_s = 0;
  });
}

// wait4() has the exact times of all the command's children, but not when they were used.
void TaskLedger::add_what_ticks_left_out(const Child& command) {
  const Usage exact = command.usage(cpu_time_accounts);
  const auto missing = [&](Account account) {
    return excess(exact[account].value_or(0), total_.amounts[account]);
  };
  const std::uint64_t cpu_ns = missing(Account::cpu_ns);
  const std::uint64_t system_ns = std::min(missing(Account::system_ns), cpu_ns);
  total_.amounts[Account::cpu_ns] += cpu_ns;
  total_.amounts[Account::system_ns] += system_ns;
  total_.amounts[Account::user_ns] += cpu_ns - system_ns;
  total_.has_unseen_children = total_.has_unseen_children || cpu_ns > 0;
  if (exact[Account::cpu_ns]) total_.parents = 0;
}

Share TaskLedger::take_total() {
  // /proc forgets a peak at each exec, and wait4() does not.
  const Child* const command = target_.kind == TargetKind::command ? target_.child : nullptr;
  if (command != nullptr && command->exit_code() && wanted_.has(Account::max_rss_bytes)) {
    const auto peak = command->usage({Account::max_rss_bytes})[Account::max_rss_bytes];
    if (peak > command->rss_floor_bytes()) peak_bytes_ = std::max(peak_bytes_, *peak);
  }
  total_.amounts[Account::max_rss_bytes] = peak_bytes_;
  if (command != nullptr && command->exit_code() && total_.parents > 0 && !target_.delayed &&
      !target_.has_intervals)
    add_what_ticks_left_out(*command);
  return std::exchange(total_, {});
}

std::vector<TaskLedger::Row> TaskLedger::take_rows() {
  std::vector<Row> rows = std::exchange(ended_, {});
  for_each_process([&](ProcessRecord& process) {
    if (by_process()) rows.push_back(row_of(process));
    if (!by_thread()) return;
    for (auto& [id, thread] : process.threads) rows.push_back(row_of(process, id, thread));
  });
  return rows;
}

}  // namespace pm
