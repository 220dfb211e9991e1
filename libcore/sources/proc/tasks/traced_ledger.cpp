// Reads each thread of a command as ptrace holds it at its exit, and again once it has ended.
#include <unordered_map>

#include "process/child.h"
#include "process/process.h"
#include "sources/proc/tasks/ledger.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// What the exit itself still adds to: freeing much memory takes a while.
constexpr Accounts exit_accounts = cpu_time_accounts | wait_accounts;

class TracedLedger final : public TaskLedger {
 public:
  TracedLedger(const Target& target, Accounts wanted) : TaskLedger{target, wanted} {
    // The threads' rows then add up to the total exactly.
    if (by_thread()) total_from_threads_ = from_threads_;
    total_from_processes_ = total_from_processes_ - total_from_threads_;
    complete_ = wanted_;
    target.child->add_listener(*this);
  }

  [[nodiscard]] Duration poll_period() const override {
    return wanted_.has(Account::rss_bytes) && !target_.has_intervals ? 50ms : 0ms;
  }
  void poll() override { look(Depth::as_affordable); }

  void look(Depth depth) override {
    add_command();
    std::uint64_t rss_bytes = 0;
    for (auto& [pid, process] : processes_) {
      follow_exec(process);
      pid_t alive = 0;
      for (auto& [id, thread] : process.threads) {
        if (thread.is_exiting) continue;
        alive = id;
        TaskFiles files{pid, id};
        if (depth >= Depth::threads) update_thread(process, thread, files, wanted_, Clock::now());
      }
      TaskFiles files{pid, alive == 0 ? pid : alive};
      read_process(process, files);
      if (alive != 0) rss_bytes += process.rss_bytes;
    }
    note_memory(rss_bytes);
  }

  // To hold a thread for latest_start() slows a short process by 3 %. That can wait if its creator
  // was itself held a moment ago, as a shell is for each SIGCHLD: the thread is no older than that.
  void born(pid_t thread) override {
    const Instant now = Clock::now();
    const auto reported = reported_.find(thread);
    const bool is_young = reported != reported_.end() && now - reported->second.not_before < 200us;
    born_at_[thread] = is_young ? now : latest_start(thread);
  }

  void exiting(pid_t thread) override {
    add_if_newborn(thread);
    const ProcessRecord* const process = process_of(thread);
    if (process == nullptr) return;
    next_look(process->pid, thread).read_ahead(wanted_, by_process());
    at_exit_ = thread;
    stopped_at_ = Clock::now();
  }

  // All that can wait is done here, while the command goes on.
  void resumed(pid_t thread, pid_t created, Instant held_at) override {
    add_if_newborn(thread);
    ThreadRecord* const record = thread_record(thread);
    if (record == nullptr) return;
    const pid_t pid = process_of(thread)->pid;
    const bool is_first_stop = record->tracer_stops++ == 0;
    const Instant held_before = std::exchange(record->held_at, held_at);
    if (std::exchange(at_exit_, 0) == thread) {
      read_at_exit(opened_.at(thread), stopped_at_);
    } else if (created != 0 && is_thread_of(created, created)) {
      reported_[created] = {{created, pid}, held_before};
    } else if (created != 0 && is_thread_of(pid, created)) {
      reported_[created] = {{pid}, held_before};
    } else if (is_first_stop) {
      // A task that has outlived so many others can afford to have its files opened at its exit.
      constexpr std::size_t most_opened = 16;
      if (opened_.size() > most_opened) opened_.erase(opened_.begin());
      newborn_ = thread;
    }
  }

  void prepare() override {
    const pid_t thread = std::exchange(newborn_, 0);
    const ProcessRecord* const process = thread == 0 ? nullptr : process_of(thread);
    if (process == nullptr) return;
    next_look(process->pid, thread).open_ahead(wanted_, by_process());
    last_ended_ = {};
  }

  void ended(pid_t thread) override {
    ThreadRecord* const record = thread_record(thread);
    if (record == nullptr) return;
    ProcessRecord& process = *process_of(thread);
    next_look(process.pid, thread);
    last_ended_ = opened_.extract(thread);
    TaskFiles& files = last_ended_.mapped();
    read_at_exit(files, Clock::now());
    update_thread(process, *record, files, exit_accounts, Clock::now());
    owners_.erase(thread);
    if (thread != process.pid) return end_thread(process, thread, {});
    // The first thread is reported last.
    update_process(process, files, exit_accounts, Clock::now());
    for (const auto& entry : process.threads) owners_.erase(entry.first);
    end_process(process, {});
    processes_.erase(thread);
  }

 private:
  struct Creation {
    TaskIds ids;
    Instant not_before;
  };

  void for_each_process(const std::function<void(ProcessRecord&)>& visit) override {
    for (auto& entry : processes_) visit(entry.second);
  }

  // The time of its exec is known only once it runs.
  void add_command() {
    if (std::exchange(has_command_, true)) return;
    const pid_t pid = target_.child->pid();
    owners_[pid] = &processes_.emplace(pid, new_command()).first->second;
  }

  TaskFiles& next_look(pid_t pid, pid_t thread) {
    TaskFiles& files = opened_.try_emplace(thread, pid, thread).first->second;
    files.start_next_look();
    return files;
  }

  void read_at_exit(TaskFiles& files, Instant now) {
    ThreadRecord& record = *thread_record(files.thread());
    if (record.is_exiting) return;
    ProcessRecord& process = *process_of(files.thread());
    update_thread(process, record, files, wanted_, now);
    record.is_exiting = true;
    const auto is_exiting = [](const auto& entry) { return entry.second.is_exiting; };
    if (std::ranges::all_of(process.threads, is_exiting)) read_process(process, files);
  }

  // On its way to its first stop a thread has run, and may have waited long for a CPU. Were that
  // wait counted in a life that starts at the stop, it would come off the time that it is blocked.
  Instant latest_start(pid_t thread) {
    TaskFiles& files = next_look(thread, thread);
    files.open_ahead(wanted_ & wait_accounts, false);
    const Usage used = files.of_thread(wanted_ & wait_accounts);
    return Clock::now() -
           Duration{used[Account::cpu_ns].value_or(0) + used[Account::queued_ns].value_or(0)};
  }

  void add_if_newborn(pid_t thread) {
    const auto birth = born_at_.extract(thread);
    if (!birth) return;
    ++total_.traced_births;
    const Instant start = std::min(birth.mapped(), latest_start(thread));
    // If its creator has yet to report it, that is still its parent.
    const auto reported = reported_.extract(thread);
    add(thread, reported ? reported.mapped().ids : task_ids_of(thread), start);
  }

  void add(pid_t thread, TaskIds ids, Instant now) {
    // latest_start() has taken it for a process.
    if (ids.process != thread) opened_.erase(thread);
    if (ids.process == thread)
      processes_.insert_or_assign(thread, new_process(thread, ids.parent, now, nothing_used()));
    const auto process = processes_.find(ids.process);
    if (process == processes_.end()) {
      total_.unreadable = wanted_;
      return;
    }
    process->second.threads.insert_or_assign(thread, ThreadRecord{now, nothing_used()});
    owners_[thread] = &process->second;
  }

  ProcessRecord* process_of(pid_t thread) {
    add_command();
    const auto found = owners_.find(thread);
    return found == owners_.end() ? nullptr : found->second;
  }

  ThreadRecord* thread_record(pid_t thread) {
    ProcessRecord* const process = process_of(thread);
    if (process == nullptr) return nullptr;
    if (thread == process->pid) follow_exec(*process);
    return &process->threads.at(thread);
  }

  // A thread that calls exec takes over the id of the first one, and neither is reported as ended.
  void follow_exec(ProcessRecord& process) {
    if (process.threads.size() != 2) return;
    const auto other = std::ranges::find_if(
        process.threads, [&](const auto& entry) { return entry.first != process.pid; });
    if (is_thread_of(process.pid, other->first)) return;
    end_thread(process, process.pid, {});
    owners_.erase(other->first);
    opened_.erase(other->first);
    auto node = process.threads.extract(other);
    node.key() = process.pid;
    process.threads.insert(std::move(node));
  }

  void read_process(ProcessRecord& process, TaskFiles& files) {
    update_process(process, files, wanted_ | Accounts{Account::cpu_ns}, Clock::now());
    read_command(process, files);
  }

  std::map<pid_t, ProcessRecord> processes_;
  std::unordered_map<pid_t, ProcessRecord*> owners_;
  // Of the threads that have yet to be added: what their creator has reported, and their birth.
  std::map<pid_t, Creation> reported_;
  std::map<pid_t, Instant> born_at_;
  std::map<pid_t, TaskFiles> opened_;
  // Whoever lets go of a task's files last must free them, and that should not be its parent.
  decltype(opened_)::node_type last_ended_;
  // The thread whose stop at its exit is being served, or zero.
  pid_t at_exit_ = 0;
  // The latest thread, until its files are opened.
  pid_t newborn_ = 0;
  Instant stopped_at_;
  bool has_command_ = false;
};

}  // namespace

std::unique_ptr<TaskLedger> make_traced_ledger(const Target& target, Accounts wanted) {
  return std::make_unique<TracedLedger>(target, wanted);
}

}  // namespace pm
