#include "process/group_signal_detector.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "process/job_control.h"
#include "process/process.h"
#include "process/signals.h"

namespace pm {
namespace {

// timeout(1) and service managers signal one process first and the others a moment later.
constexpr long detector_wait_ns = 20'000'000;
constexpr int detector_answer_ms = 1000;

[[noreturn]] void answer_about_signals(int line) {
  sigset_t job_control{};
  for (const int number : job_control_signals) ::sigaddset(&job_control, number);
  ::sigprocmask(SIG_BLOCK, &job_control, nullptr);
  // Under our own name, "pkill pm-stat" would look like a signal to the group.
  ::prctl(PR_SET_NAME, "pm-signals");
  std::memset(program_invocation_name, 0, std::strlen(program_invocation_name));
  // Copies of the counters would keep them open.
  if (::dup2(line, 0) != 0) ::_exit(0);
  ::syscall(SYS_close_range, 1U, ~0U, 0U);
  for (char signal = 0; TEMP_FAILURE_RETRY(::read(0, &signal, 1)) == 1;) {
    // A SIGCONT discards a pending stop, and the reverse, so either stands for both.
    const timespec wait{.tv_sec = 0, .tv_nsec = detector_wait_ns};
    const bool seen = ::sigismember(&job_control, signal) == 1
                          ? TEMP_FAILURE_RETRY(::sigtimedwait(&job_control, nullptr, &wait)) > 0
                          : take_signal(signal, detector_wait_ns);
    ::send(0, &seen, 1, MSG_NOSIGNAL);
  }
  ::_exit(0);
}

}  // namespace

GroupSignalDetector::GroupSignalDetector() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = UniqueFd{ends[0]};
  const UniqueFd far_end{ends[1]};
  pid_ = fork_unnoticed();
  if (pid_ != 0) return;
  socket_.reset();
  answer_about_signals(far_end.get());
}

GroupSignalDetector::~GroupSignalDetector() {
  if (pid_ < 0) return;
  socket_.reset();
  ::kill(pid_, SIGKILL);
  wait_for(pid_);
}

std::optional<bool> GroupSignalDetector::saw(int signal) {
  char byte = static_cast<char>(signal);
  pollfd answer{.fd = socket_.get(), .events = POLLIN};
  if (::send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 &&
      TEMP_FAILURE_RETRY(::poll(&answer, 1, detector_answer_ms)) == 1 &&
      ::read(socket_.get(), &byte, 1) == 1) {
    return byte != 0;
  }
  socket_.reset();  // A late answer would be taken for the next one.
  return std::nullopt;
}

}  // namespace pm
