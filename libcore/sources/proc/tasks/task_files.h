// Looks at a thread, and through it at its process, in /proc.
#pragma once

#include "os/clock.h"
#include "os/unique_fd.h"
#include "process/process.h"
#include "process/usage.h"

namespace pm {

// In one look, each file is read at most once, when it is first needed. What cannot be read stays
// unknown.
class TaskFiles {
 public:
  TaskFiles(pid_t pid, pid_t thread) : pid_{pid}, thread_{thread} {}

  [[nodiscard]] pid_t thread() const { return thread_; }

  // Drops what was read, and keeps the open files.
  void start_next_look();

  // Opens what read_ahead() and the faults need, which costs more than reading it. It leaves half
  // of the limit on open files to counters and other reads.
  void open_ahead(Accounts wanted, bool with_command);
  // Reads what is lost, or changes, once the thread goes on with its exit.
  void read_ahead(Accounts wanted, bool with_command);

  // The thread's own. Account::queued_ns is as the kernel has it; see Waits.
  Usage of_thread(Accounts wanted);
  // As ps shows it: R for running or ready, Z for ended. Zero if unknown.
  char state();
  // How often it has slept. Nothing unless it runs or is ready to.
  std::optional<std::uint64_t> sleeps_if_ready();
  [[nodiscard]] std::string name() const;
  std::optional<Instant> thread_start();

  // With that of its ended threads, and without its children's. Memory is unknown once this
  // thread has let go of it.
  Usage of_process(Accounts wanted);
  std::optional<std::uint64_t> process_cpu_ns();
  // Of the children that the process has waited for. The storage accounts include its own, as
  // /proc does not give them apart.
  Usage of_reaped(Accounts wanted);
  // It changes whenever the process's memory does, and is quicker to read.
  std::uint64_t memory_stamp();
  pid_t parent();
  // As threads_of() gives them.
  std::vector<pid_t> threads();
  // Whether the process's first thread has ended.
  bool has_ended();
  // Whether that thread has at least begun to.
  bool is_exiting();
  // In ticks since boot. It tells the process from a later one with the same id.
  std::optional<std::uint64_t> process_start_ticks();
  // Its arguments as a shell would take them. Empty once it has ended.
  std::string command();

 private:
  enum class File { status, schedstat, io, cmdline, thread_stat, process_stat };
  struct Slot {
    UniqueFd fd;
    std::optional<std::optional<std::string>> text;
  };

  static std::vector<File> perishable_files(Accounts wanted, bool with_command);
  [[nodiscard]] std::string path_of(File file) const;
  [[nodiscard]] UniqueFd open(File file) const;
  const std::optional<std::string>& text_of(File file);
  const std::optional<std::string>& status() { return text_of(File::status); }
  // By its number in proc(5).
  std::optional<std::uint64_t> stat(bool whole_process, std::size_t number);

  pid_t pid_;
  pid_t thread_;
  std::array<Slot, 6> slots_;
  std::optional<StatFields> thread_stat_;
  std::optional<StatFields> process_stat_;
  std::optional<std::uint64_t> process_cpu_ns_;
  // The process's clocks that advance at ticks, as of any earlier look.
  std::optional<std::uint64_t> sampled_ns_ = 0;
  std::optional<std::uint64_t> sampled_user_ns_ = 0;
};

// The middle of that tick.
Instant instant_of_start(std::uint64_t ticks_since_boot);

// Whether /proc has each thread's time on a CPU and in the run queue.
bool kernel_keeps_scheduler_times();

}  // namespace pm
