#include "os/child.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "os/process.h"
#include "os/text.h"

namespace pm {

// Shared with the new process until its exec.
struct Child::Handover {
  bool through_stand_in = false;
  bool released = false;
  pid_t command = 0;
  int error = 0;
  timespec exec_time{};
  rusage before_exec{};
};

// Every page that the new process touches before its exec counts towards the command's peak memory.
// With fork(), execvp() and the C library behind them, that is more than a small program uses. So
// all is prepared beforehand, and the new process only makes system calls.
struct Child::ExecPlan {
  explicit ExecPlan(const Launch& launch) {
    for (const auto& word : launch.argv) argv.push_back(word.c_str());
    for (const auto& entry : launch.environment) environment.push_back(entry.c_str());
    argv.push_back(nullptr);
    environment.push_back(nullptr);

    const std::string& name = launch.argv.front();
    const char* search_path = std::getenv("PATH");
    if (name.empty() || contains(name, "/")) {
      paths = {name};
      return;
    }
    for (const auto folder : split(search_path == nullptr ? "/bin:/usr/bin" : search_path, ':')) {
      paths.push_back(folder.empty() ? name : fmt::format("{}/{}", folder, name));
    }
  }

  // Follows execvp(). Returns only on failure, with its errno.
  [[gnu::always_inline]] int exec() {
    const char* const* variables = environment.size() > 1 ? environment.data() : environ;
    int error = ENOENT;
    for (const auto& path : paths) {
      ::syscall(SYS_execve, path.c_str(), &argv[1], variables);
      if (errno == ENOEXEC) {
        argv[1] = path.c_str();
        ::syscall(SYS_execve, argv[0], argv.data(), variables);
      }
      const bool elsewhere = errno == ENOENT || errno == ENOTDIR || errno == ESTALE ||
                             errno == ENODEV || errno == ETIMEDOUT;
      if (!elsewhere) error = errno;
      if (!elsewhere && errno != EACCES) break;
    }
    return error;
  }

  std::vector<std::string> paths;
  // The shell comes first, for a script without a #! line.
  std::vector<const char*> argv{"/bin/sh"};
  std::vector<const char*> environment;
};

namespace {

bool has_children() {
  siginfo_t any{};
  return TEMP_FAILURE_RETRY(::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT)) == 0 ||
         errno != ECHILD;
}

// Appends all their descendants, parents first. False if some could not be listed.
bool add_descendants(std::vector<pid_t>& pids) {
  bool complete = true;
  for (std::size_t i = 0; i < pids.size(); ++i) {
    const auto children = children_of(pids[i]);
    if (children) pids.insert(pids.end(), children->begin(), children->end());
    if (!children && process_exists(pids[i])) complete = false;
  }
  return complete;
}

int shell_exit_code(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

[[noreturn]] void fail_to_start(const std::string& name) {
  throw Error{fmt::format("cannot start a process for '{}': {}", name, error_text(errno)),
              "check free memory, and the limits on processes and open files (ulimit -a)"};
}

LaunchError exec_failure(const std::string& name, int error) {
  const bool missing = error == ENOENT || error == ENOTDIR;
  std::string cause = error_text(error);
  std::string remedy = "check that it is a program, and executable (chmod +x)";
  if (missing && ::access(name.c_str(), F_OK) != 0) {
    if (!contains(name, "/")) cause = "command not found";
    remedy = contains(name, " ") ? "give each argument as its own word, or use sh -c 'COMMAND'"
                                 : "check its spelling and PATH";
  } else if (missing && !contains(name, "/")) {
    cause = "command not found";
    remedy = "a program in this folder is run as ./" + name;
  } else if (missing) {
    remedy = "the file exists, so its interpreter is missing: check its #! line and line endings";
  }
  return {fmt::format("cannot run '{}': {}", name, cause), remedy, missing ? 127 : 126};
}

}  // namespace

Child::Child(Launch launch) : launch_{std::move(launch)}, shared_{-1, sizeof(Handover)} {
  ExecPlan plan{launch_};
  std::array<int, 2> ends{};
  if (!shared_ || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_to_start(launch_.argv.front());
  }
  gate_ = UniqueFd{ends[0]};
  new (shared_.data()) Handover{};

  // Orphans come to us so that their usage is counted. A shell's "2> >(tee log)" or an earlier run
  // can have left us other children.
  auto earlier = has_children() ? children_of(::getpid()) : std::vector<pid_t>{};
  adopts_orphans_ =
      earlier && add_descendants(*earlier) && ::prctl(PR_SET_CHILD_SUBREAPER, 1L) == 0;
  if (earlier) strangers_ = std::move(*earlier);
  pid_ = static_cast<pid_t>(::syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L));
  if (pid_ == 0) become_command(ends[1], plan);
  // release() would wait for ever on a copy that stayed open.
  if (::close(ends[1]) == 0 && pid_ > 0) return;
  const int error = errno;
  if (pid_ > 0) end_now();
  errno = error;
  fail_to_start(launch_.argv.front());
}

Child::~Child() {
  if (!exit_code_) end_now();
  if (adopts_orphans_) ::prctl(PR_SET_CHILD_SUBREAPER, 0L);
}

void Child::end_now() {
  // A process that is still held ends by itself when the gate closes.
  gate_.reset();
  const bool ran = handover().released;
  if (!ran || !signal_all(SIGKILL)) ::kill(pid_, SIGKILL);
  // A traced process ends only once its tracer has waited for all its threads.
  int status = 0;
  for (pid_t ended = 0; ended >= 0 && (ended != pid_ || WIFSTOPPED(status));) {
    ended = static_cast<pid_t>(TEMP_FAILURE_RETRY(::waitpid(tracer_ ? -1 : pid_, &status, __WALL)));
    if (ended > 0 && WIFSTOPPED(status)) ::ptrace(PTRACE_DETACH, ended, 0L, 0L);
  }
  exit_code_ = 128 + SIGKILL;
  // Processes that were born meanwhile have come to us.
  for (int round = 0; round < 100 && ran && has_own_children(); ++round) {
    static_cast<void>(signal_all(SIGKILL));
    ::usleep(1000);
    while (::waitpid(-1, nullptr, WNOHANG | __WALL) > 0) continue;
  }
}

Child::Handover& Child::handover() const { return *static_cast<Handover*>(shared_.data()); }

void Child::become_command(int gate, ExecPlan& plan) const {
  Handover& shared = handover();
  ::syscall(SYS_close, gate_.get());
  char go = 0;
  if (const long size = TEMP_FAILURE_RETRY(::syscall(SYS_read, gate, &go, 1)); size != 1) {
    if (size < 0) shared.error = errno;
    ::_exit(125);
  }
  if (shared.through_stand_in) {
    const long command = ::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0L, 0L, 0L, 0L);
    if (command < 0) shared.error = errno;
    if (command > 0) shared.command = static_cast<pid_t>(command);
    if (command != 0) ::_exit(126);
  }
  if (launch_.output_aside) ::syscall(SYS_dup3, STDERR_FILENO, STDOUT_FILENO, 0);
  if (launch_.ignores_sigchld) std::signal(SIGCHLD, SIG_IGN);
  ::syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &launch_.open_files, nullptr);
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &launch_.signal_mask, nullptr, _NSIG / 8);
  ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &shared.exec_time);
  ::syscall(SYS_getrusage, RUSAGE_SELF, &shared.before_exec);
  shared.error = plan.exec();
  ::_exit(127);
}

bool Child::trace(ThreadListener& listener) {
  tracer_ = Tracer::seize(pid_, listener);
  return tracer_.has_value();
}

void Child::start_through_stand_in() { handover().through_stand_in = true; }

Instant Child::release() {
  // The far end closes at the exec, or with the process.
  char byte = 1;
  handover().released = true;
  if (TEMP_FAILURE_RETRY(::send(gate_.get(), &byte, 1, MSG_NOSIGNAL)) != 1 && errno != EPIPE) {
    fail_to_start(launch_.argv.front());
  }
  // A signal would stop a traced process on its way there.
  for (pollfd closed{gate_.get(), POLLIN};
       tracer_ && TEMP_FAILURE_RETRY(::poll(&closed, 1, 1)) == 0;)
    tracer_->next_ended();
  if (TEMP_FAILURE_RETRY(::recv(gate_.get(), &byte, 1, 0)) < 0 && errno != ECONNRESET)
    fail_to_start(launch_.argv.front());
  gate_.reset();
  if (handover().command > 0) {
    // Left unreaped, the stand-in's usage would be taken for an orphan's.
    if (!wait_for(std::exchange(pid_, handover().command))) fail_to_start(launch_.argv.front());
  }
  const timespec& time = handover().exec_time;
  const Duration since_boot = std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
  if (handover().error == 0 && since_boot > Duration{}) return Instant{since_boot};

  exit_code_ = shell_exit_code(wait_for(pid_).value_or(SIGKILL));
  if (handover().error != 0) throw exec_failure(launch_.argv.front(), handover().error);
  throw LaunchError{fmt::format("a signal ended '{}' before it started", launch_.argv.front()), "",
                    *exit_code_};
}

bool Child::collect(pid_t wanted, bool is_own_child) {
  int status = 0;
  rusage used{};
  const auto ended = static_cast<pid_t>(
      TEMP_FAILURE_RETRY(::wait4(wanted, &status, WNOHANG | (wanted > 0 ? __WALL : 0), &used)));
  // Its SIGCHLD does not come again.
  if (ended < 0 && (errno != ECHILD || !exit_code_))
    throw Error{fmt::format("cannot wait for '{}': {}", launch_.argv.front(), error_text(errno))};
  if (ended <= 0) return false;
  if (std::erase(strangers_, ended) == 0 && is_own_child) reaped_ += Usage{used};
  if (ended == pid_ && !exit_code_) exit_code_ = shell_exit_code(status);
  return true;
}

void Child::reap() {
  if (tracer_) {
    // A tracer waits for every thread and descendant, whose usage their own parents get.
    while (const auto ended = tracer_->next_ended()) {
      const Kin kin = kin_of(*ended);
      // There is then no telling whether its usage is in its parent's.
      if (kin.process == 0 && *ended != pid_) reaped_ = {};
      const bool adopted = adopts_orphans_ && kin.process == *ended && kin.parent == ::getpid();
      if (!collect(*ended, *ended == pid_ || adopted)) break;
    }
  } else {
    while (collect(adopts_orphans_ ? -1 : pid_, true)) continue;
  }
  more_children_ = exit_code_ && has_own_children();
}

bool Child::has_own_children() const {
  if (!adopts_orphans_ || !has_children()) return false;
  if (strangers_.empty()) return true;
  const Processes own = live_processes();
  return !own.complete || !own.pids.empty();
}

Child::Processes Child::live_processes() const {
  const auto own = adopts_orphans_ ? children_of(::getpid()) : std::nullopt;
  Processes found{own.value_or(std::vector<pid_t>{}), own || !adopts_orphans_};
  if (!own && !exit_code_) found.pids = {pid_};
  for (const pid_t stranger : strangers_) std::erase(found.pids, stranger);
  if (!add_descendants(found.pids)) found.complete = false;
  return found;
}

bool Child::signal_all(int signal) const {
  Processes processes = live_processes();
  // What is missed now is left running, so it is worth a second look.
  if (!processes.complete) processes = live_processes();
  bool reached_all = processes.complete;
  for (const pid_t pid : processes.pids) {
    if (::kill(pid, signal) != 0 && errno != ESRCH) reached_all = false;
    ::kill(pid, SIGCONT);
  }
  return reached_all;
}

Usage Child::usage(UsageDetail detail) const {
  Usage live{rusage{}};
  if (!exit_code_ || more_children_) {
    const auto processes = live_processes();
    if (!processes.complete) live = {};
    // With parents first, a child reaped meanwhile is missed until the next call, not taken twice.
    for (const pid_t pid : processes.pids) {
      if (const auto used = process_usage(pid, Reaped::included, detail)) live += *used;
    }
  }
  // What /proc cannot say of processes that outlive the command is left out, with a note.
  for (const Account account : {Account::switches, Account::voluntary_switches,
                                Account::involuntary_switches, Account::max_rss_bytes}) {
    if (exit_code_ && live[Account::cpu_ns]) live[account] = live[account].value_or(0);
  }
  live += reaped_;
  return live -= Usage{handover().before_exec};
}

std::uint64_t Child::rss_floor_bytes() const {
  // The kernel adds pages to its count in batches, and the exec copies the arguments.
  constexpr std::uint64_t exec_slack_bytes = 256 << 10;
  return *Usage{handover().before_exec}[Account::max_rss_bytes] + exec_slack_bytes;
}

}  // namespace pm
