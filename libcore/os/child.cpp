#include "os/child.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "os/process.h"
#include "os/text.h"

namespace pm {

// Written by the new process before its exec.
struct Child::Handover {
  pid_t command = 0;
  int error = 0;
  Instant exec_time;
  rusage before_exec{};
};

namespace {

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
  std::array<int, 2> ends{};
  if (!shared_ || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_to_start(launch_.argv.front());
  }
  gate_ = UniqueFd{ends[0]};
  const UniqueFd far_end{ends[1]};
  new (shared_.data()) Handover{};

  // Orphans come to us so that their usage is counted, unless we were started with children of
  // our own, from which they could not be told.
  siginfo_t any{};
  adopts_orphans_ = ::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0 &&
                    ::prctl(PR_SET_CHILD_SUBREAPER, 1L) == 0;
  pid_ = ::fork();
  if (pid_ < 0) fail_to_start(launch_.argv.front());
  if (pid_ == 0) become_command(far_end.get());
}

Child::~Child() {
  if (gate_) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  if (adopts_orphans_) ::prctl(PR_SET_CHILD_SUBREAPER, 0L);
}

Child::Handover& Child::handover() const { return *static_cast<Handover*>(shared_.data()); }

void Child::become_command(int gate) {
  gate_.reset();
  std::vector<char*> argv;
  for (auto& word : launch_.argv) argv.push_back(word.data());
  argv.push_back(nullptr);

  char go = 0;
  if (TEMP_FAILURE_RETRY(::read(gate, &go, 1)) != 1) ::_exit(125);
  if (launch_.through_stand_in) {
    const long command = ::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0L, 0L, 0L, 0L);
    if (command < 0) handover().error = errno;
    if (command > 0) handover().command = static_cast<pid_t>(command);
    if (command != 0) ::_exit(126);
  }
  launch_.prepare();
  handover().exec_time = Clock::now();
  ::getrusage(RUSAGE_SELF, &handover().before_exec);
  ::execvp(argv[0], argv.data());
  handover().error = errno;
  ::_exit(127);
}

Instant Child::release() {
  // The far end closes at the exec, or with the process.
  char byte = 1;
  if (::send(gate_.get(), &byte, 1, MSG_NOSIGNAL) != 1 && errno != EPIPE) {
    fail_to_start(launch_.argv.front());
  }
  TEMP_FAILURE_RETRY(::recv(gate_.get(), &byte, 1, 0));
  gate_.reset();
  if (handover().command > 0) ::waitpid(std::exchange(pid_, handover().command), nullptr, 0);
  if (handover().error == 0 && handover().exec_time != Instant{}) return handover().exec_time;

  int status = 0;
  ::waitpid(pid_, &status, 0);
  if (handover().error != 0) throw exec_failure(launch_.argv.front(), handover().error);
  throw LaunchError{fmt::format("a signal ended '{}' before it started", launch_.argv.front()), "",
                    shell_exit_code(status)};
}

void Child::reap() {
  while (true) {
    int status = 0;
    rusage used{};
    const pid_t ended = ::wait4(adopts_orphans_ ? -1 : pid_, &status, WNOHANG, &used);
    more_children_ = ended == 0;
    if (ended <= 0) return;
    reaped_ += Usage{used};
    if (ended == pid_ && !exit_code_) exit_code_ = shell_exit_code(status);
  }
}

Usage Child::usage(UsageDetail detail) const {
  Usage total = reaped_;
  if (!exit_code_ || more_children_) {
    auto waiting = adopts_orphans_ ? children_of(::getpid()) : std::vector{pid_};
    if (!waiting) return exit_code_ ? total -= Usage{handover().before_exec} : Usage{};
    // Parents first: a child reaped meanwhile is then missed until the next call, not taken twice.
    Usage live{rusage{}};
    while (!waiting->empty()) {
      const pid_t pid = waiting->back();
      waiting->pop_back();
      const auto used =
          pid == disowned_ ? std::nullopt : process_usage(pid, Reaped::included, detail);
      if (!used) continue;
      live += *used;
      for (const pid_t child : children_of(pid).value_or(std::vector<pid_t>{})) {
        waiting->push_back(child);
      }
    }
    // What /proc cannot say of processes that outlive the command is left out, with a note.
    for (std::size_t i = 0; exit_code_ && i < account_count; ++i) {
      auto& account = live[static_cast<Account>(i)];
      account = account.value_or(0);
    }
    total += live;
  }
  return total -= Usage{handover().before_exec};
}

std::uint64_t Child::rss_floor_bytes() const {
  // execvp() itself maps a few more pages, 64 KiB at a time.
  constexpr std::uint64_t exec_slack_bytes = 128 << 10;
  return *Usage{handover().before_exec}[Account::max_rss_bytes] + exec_slack_bytes;
}

}  // namespace pm
