// Live processes, as the real /proc shows them.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/unique_fd.h"

namespace pm {

// The files that execvp() tries for a command's name, in order.
std::vector<std::string> executable_paths(const std::string& name);
// The first of them that is a file which may be run.
std::optional<std::string> find_executable(const std::string& name);

// Like fork(), but the child raises no SIGCHLD, and only a wait with __WALL finds it.
pid_t fork_unnoticed();

// Waits for a child of any kind to end, and gives its status. Nothing on failure.
std::optional<int> wait_for(pid_t child);
// A status as a shell gives it: 128+N after signal N.
int shell_exit_code(int status);
// Whether this process has any, ended or not.
bool has_children();

// Whether /proc shows the ids of another PID namespace, as after unshare without --mount-proc.
bool proc_is_of_other_namespace();

// Also a zombie does. It tells a process that is gone from one that /proc cannot show.
bool process_exists(pid_t pid);

// Ascending. Empty if the process is gone, or on failure, with the cause in errno.
std::vector<pid_t> threads_of(pid_t pid);
// Nothing if the process is gone, the kernel does not list children, or a list cannot be read.
std::optional<std::vector<pid_t>> children_of(pid_t pid);
// The fields of a stat file of /proc, by their numbers in proc(5). The third is a letter, and
// gives its code. A negative number gives zero.
class StatFields {
 public:
  static constexpr std::size_t most_fields = 39;

  // Most of the digits are in the addresses after the 24th field, so it pays to stop early.
  explicit StatFields(const std::optional<std::string>& text, std::size_t last = most_fields);
  // Nothing if the text lacks it.
  std::optional<std::uint64_t> operator[](std::size_t number) const {
    return number >= 3 && number < end_ ? std::optional{fields_.at(number)} : std::nullopt;
  }

 private:
  std::array<std::uint64_t, most_fields + 1> fields_{};
  std::size_t end_ = 0;
};
// The field of /proc/PID/stat with that number in proc(5), from 3 on. Nothing if it is gone.
std::optional<std::uint64_t> stat_field(pid_t pid, std::size_t number);
// In ticks since boot. It tells the process from a later one with the same id.
inline std::optional<std::uint64_t> start_ticks_of(pid_t pid) { return stat_field(pid, 22); }
std::string thread_name(pid_t pid, pid_t thread);
bool is_thread_of(pid_t pid, pid_t thread);
// The processes and their descendants, each once and parents first. This process is no descendant.
// `on_failure` gets each whose children cannot be listed, and the errno.
std::vector<pid_t> with_descendants(std::vector<pid_t> pids,
                                    const std::function<void(pid_t, int)>& on_failure = {});
// The same, in place. False if some could not be listed.
bool add_descendants(std::vector<pid_t>& pids);
// What -p and --tree name. Throws if a descendant could be missing.
std::vector<pid_t> named_processes(std::vector<pid_t> pids, bool tree);
// Whether any of them has a child that is not among them.
bool has_other_children(const std::vector<pid_t>& pids);

// A thread's schedstat file.
struct SchedulerTimes {
  std::uint64_t running_ns = 0;
  std::uint64_t queued_ns = 0;
  // How often it has got a CPU.
  std::uint64_t turns = 0;
};
std::optional<SchedulerTimes> parse_schedstat(std::string_view text);

// /proc/loadavg, kept open so that it is cheap to ask often. A container can fake it.
class LoadFile {
 public:
  struct Load {
    // The threads that run or are ready to, on the whole machine.
    std::uint64_t ready_threads = 0;
    // While it stands, no task is new.
    std::uint64_t newest_task_id = 0;
  };

  LoadFile();
  // Zeros on failure.
  [[nodiscard]] Load read() const;

 private:
  UniqueFd fd_;
};

// As -p takes them: "12,13".
std::string pid_list(const std::vector<pid_t>& pids);

// The kernel's numbers for a process's clocks. The first two advance at the scheduler's ticks.
enum class CpuClock { sampled, sampled_user, exact };
// Of all its threads, ended or not. It needs no permission, and no file. Nothing if it is gone.
std::optional<std::uint64_t> process_clock_ns(pid_t pid, CpuClock clock);

// Zeros if the thread is gone, or on failure.
struct TaskIds {
  pid_t process = 0;
  pid_t parent = 0;
};
TaskIds task_ids_of(pid_t thread);

// Watches for the end of a process that is not our child.
class ProcessWatch {
 public:
  // Throws UsageError unless `pid` is a running process.
  explicit ProcessWatch(pid_t pid);

  // Readable once it has ended. Negative where pidfd_open is missing; then ask ended() now and
  // then.
  [[nodiscard]] int fd() const { return pidfd_.get(); }
  [[nodiscard]] bool ended() const;

 private:
  pid_t pid_;
  UniqueFd pidfd_;
};

}  // namespace pm
