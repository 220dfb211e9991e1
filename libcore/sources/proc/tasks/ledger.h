// Keeps the accounts of a target's threads and processes one by one, as /proc has them.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "process/pid_uses.h"
#include "process/tracer.h"
#include "sources/proc/tasks/share.h"
#include "sources/proc/tasks/task_files.h"
#include "sources/proc/tasks/waits.h"
#include "sources/source.h"

namespace pm {

// A subclass finds the tasks, and says when to look at them.
class TaskLedger : public ThreadListener {
 public:
  enum class Depth {
    // It may leave the threads to a later look, if they cost too much.
    as_affordable,
    threads,
    // No look follows, so it reads even the processes that seem not to have run.
    last,
  };

  struct Row {
    // Its id is zero in a split by process.
    Thread task;
    Share share;
  };

  // Brings the accounts up to now.
  virtual void look(Depth depth) = 0;
  // Zero for never.
  [[nodiscard]] virtual Duration poll_period() const = 0;
  virtual void poll() = 0;

  // Drops all that was used so far.
  void restart();
  // Each gives what is new since its last call. There are rows only in a split by thread or
  // process.
  Share take_total();
  std::vector<Row> take_rows();

  // Those whose total also has the tasks that were never looked at.
  [[nodiscard]] Accounts complete_accounts() const { return complete_; }
  // Those of them that a cgroup keeps, which no missed task can take from.
  [[nodiscard]] Accounts cgroup_accounts() const { return from_cgroup_; }
  [[nodiscard]] Accounts split_accounts() const { return to_row_; }

 protected:
  struct ThreadRecord {
    // The start of its life, or of the watch.
    Instant since;
    // The kernel's totals so far. They are empty until the first look at a thread that already ran.
    Usage last;
    Instant seen = since;
    std::string name;
    std::uint64_t cpu_ns = 0;
    std::uint64_t kernel_queued_ns = 0;
    // As TaskFiles::sleeps_if_ready() last gave it. A thread is born ready.
    std::optional<std::uint64_t> sleeps_if_ready = 0;
    Waits waits;
    // Each stop for ptrace is a context switch that the program did not make.
    std::uint64_t tracer_stops = 0;
    // A time before it went on from the latest of them.
    Instant held_at;
    bool is_exiting = false;
    Share share;
  };
  struct ProcessRecord {
    pid_t pid = 0;
    unsigned generation = 0;
    std::shared_ptr<ProcessLabels> labels;
    Usage last;
    Instant seen;
    std::map<pid_t, ThreadRecord> threads;
    std::uint64_t peak_bytes = 0;
    std::uint64_t rss_bytes = 0;
    bool was_read = false;
    Share share;
  };

  TaskLedger(const Target& target, Accounts wanted);

  // `before` is what it had used at that time: nothing, if it was born then.
  ProcessRecord new_process(pid_t pid, pid_t parent, Instant since, const Usage& before);
  // The command's first process, from its exec on.
  ProcessRecord new_command();
  static Usage nothing_used();

  // These read the `accounts` that are wanted. With none, only time passes. False if it is gone.
  bool update_thread(ProcessRecord& process, ThreadRecord& thread, TaskFiles& files,
                     Accounts accounts, Instant now);
  bool update_process(ProcessRecord& process, TaskFiles& files, Accounts accounts, Instant now);
  static void read_command(ProcessRecord& process, TaskFiles& files);
  // `missed` is the time between the last look and its end.
  void end_thread(ProcessRecord& process, pid_t id, Duration missed);
  void end_process(ProcessRecord& process, Duration missed);
  // Call at the end of a look, with the memory of all processes.
  void note_memory(std::uint64_t rss_bytes);
  virtual void for_each_process(const std::function<void(ProcessRecord&)>& visit) = 0;

  [[nodiscard]] bool by_thread() const { return target_.split == Dimension::thread; }
  [[nodiscard]] bool by_process() const { return target_.split == Dimension::process; }
  [[nodiscard]] bool needs_threads() const { return !from_threads_.empty(); }

  const Target target_;
  const Accounts wanted_;
  // What is read of each thread, and what of that goes into the total. The same for processes.
  Accounts from_threads_;
  Accounts total_from_threads_;
  Accounts total_from_processes_;
  Accounts complete_;
  Accounts from_cgroup_;
  // Whether the CPU time of processes is the measure of what their threads should add up to.
  bool checks_threads_by_process_ = false;
  Share total_;

 private:
  [[nodiscard]] static Row row_of(ProcessRecord& process);
  [[nodiscard]] static Row row_of(const ProcessRecord& process, pid_t id, ThreadRecord& thread);
  static void add_waits(ThreadRecord& thread, bool stayed_ready, Instant now, Share& used);
  void add_what_ticks_left_out(const Child& command);

  Accounts to_row_;
  Instant origin_;
  PidUses pid_uses_;
  std::uint64_t peak_bytes_ = 0;
  // Of the tasks that have ended since take_rows().
  std::vector<Row> ended_;
};

// For a command that Child::trace() follows to each thread's exit. It misses nothing.
std::unique_ptr<TaskLedger> make_traced_ledger(const Target& target, Accounts wanted);

struct Polling {
  // It first looks once the command has run for a while, and less often as time goes on.
  bool is_light = false;
  bool follows_children = true;
};
// For any target. It misses the end of a thread, and all of a short one.
std::unique_ptr<TaskLedger> make_polled_ledger(const Target& target, Accounts wanted,
                                               Polling polling);

}  // namespace pm
