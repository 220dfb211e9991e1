#include "process/spawner.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "os/futex.h"
#include "pm/error.h"
#include "process/process.h"

namespace pm {
namespace {

// Above the kernel's limit on a command's arguments and environment.
constexpr std::size_t spawner_memory_bytes = std::size_t{16} << 20;
constexpr std::size_t mailbox_bytes = 256;

}  // namespace

Spawner::Spawner()
    : shared_{-1, mailbox_bytes + spawner_memory_bytes},
      memory_{static_cast<std::byte*>(shared_.data()) + (shared_ ? mailbox_bytes : 0),
              spawner_memory_bytes, std::pmr::null_memory_resource()} {
  static_assert(sizeof(Mailbox) <= mailbox_bytes);
  const pid_t parent = ::getpid();
  if (shared_) {
    new (shared_.data()) Mailbox{};
    // These do nothing, but have the dynamic loader look their functions up here.
    ::clone(nullptr, nullptr, 0, nullptr);
    errno = 0;
    // Without a signal for its end, no wait for the commands finds it.
    pid_ = static_cast<pid_t>(::syscall(SYS_clone, long{CLONE_FILES | CLONE_FS}, 0L, 0L, 0L, 0L));
  }
  if (pid_ == 0) serve(parent);
  if (pid_ < 0) {
    throw Error{fmt::format("cannot start a process for the commands: {}", error_text(errno)),
                "check free memory, and the limit on processes (ulimit -u)"};
  }
}

Spawner::~Spawner() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  wait_for(pid_);
}

// Every page that this touches is part of each command's size before its exec. So it uses only
// syscall(), clone() and errno, which the dynamic loader has looked up already.
void Spawner::serve(pid_t parent) const {
  const std::uint64_t all_signals = UINT64_MAX;
  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, nullptr, sizeof all_signals);
  ::syscall(SYS_prctl, PR_SET_PDEATHSIG, long{SIGKILL}, 0L, 0L, 0L);
  if (::syscall(SYS_getppid) != parent) ::_exit(1);
  alignas(16) std::array<std::byte, 64 << 10> stack;
  for (Mailbox& box = mailbox();; ::syscall(SYS_futex, &box.is_asked, FUTEX_WAIT, 0, nullptr)) {
    if (box.is_asked == 0) continue;
    box.pid =
        ::clone(box.entry, stack.data() + stack.size(), CLONE_VM | CLONE_PARENT, box.argument);
    if (box.pid < 0) box.error = errno;
    box.is_asked = 0;
    futex_wake(box.is_asked);
  }
}

std::pmr::memory_resource& Spawner::fresh_memory() {
  memory_.release();
  return memory_;
}

pid_t Spawner::spawn(int (*entry)(void*), void* argument) {
  Mailbox& box = mailbox();
  box.entry = entry;
  box.argument = argument;
  box.is_asked = 1;
  futex_wake(box.is_asked);
  // The answer usually comes sooner than an idle CPU would wake.
  const Instant soon = Clock::now() + std::chrono::microseconds{200};
  while (box.is_asked == 1 && Clock::now() < soon) ::sched_yield();
  while (box.is_asked == 1 && pid_ > 0) {
    futex_wait(box.is_asked, 1, Clock::now() + std::chrono::seconds{1});
    // Somebody may have killed the spawner.
    if (box.is_asked == 1 && ::waitpid(pid_, nullptr, WNOHANG | __WALL) != 0) pid_ = -1;
  }
  errno = pid_ > 0 ? box.error : ESRCH;
  return pid_ > 0 ? box.pid : -1;
}

}  // namespace pm
