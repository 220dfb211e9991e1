#include "profile/sampling/ptrace/call_traits.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "profile/sampling/syscalls.h"

namespace pm {

bool may_stop_in_wait(const ThreadState& state, bool is_fresh) {
  if (!state.syscall) return true;
  const auto argument = [&](std::size_t index) {
    return state.registers.get(syscall_argument_registers.at(index)).value_or(0);
  };
  // These go by name, since not every architecture has each call.
  const std::string name = syscall_name(*state.syscall);
  // A transfer may have moved some bytes. We would have to finish it, however long that takes.
  if (name.starts_with("write") || name.starts_with("send") || name == "splice") return false;
  if (name.starts_with("recv")) return (argument(name == "recvmsg" ? 2 : 3) & MSG_WAITALL) == 0;
  // These start again with their whole timeout.
  if (name == "epoll_wait" || name == "epoll_pwait")
    return is_fresh || static_cast<int>(argument(3)) < 0;
  if (name == "rt_sigtimedwait") return is_fresh || argument(2) == 0;
  return is_fresh || (name != "epoll_pwait2" && name != "semtimedop" && name != "io_getevents");
}

bool invites_preemption(long syscall) {
  return syscall == SYS_clock_gettime || syscall == SYS_getrusage || syscall == SYS_times ||
         syscall == SYS_sched_yield;
}

}  // namespace pm
