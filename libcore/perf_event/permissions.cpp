#include "perf_event/permissions.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "os/files.h"
#include "process/process.h"

namespace pm {
namespace {

bool has_seccomp_filter() { return ::prctl(PR_GET_SECCOMP) > 0; }

// The kernel refuses unknown flags before it looks at any permission.
bool kernel_answers() {
  if (::syscall(SYS_perf_event_open, nullptr, 0, -1, -1, ~0UL) >= 0) return false;
  // A lack of descriptors or memory is no refusal: the real open will report it. Under a seccomp
  // filter any other error is one, since a filter chooses its own errno.
  if (errno == EINVAL || errno == EINTR || errno == EMFILE || errno == ENOMEM) return true;
  return errno != ENOSYS && errno != EPERM && errno != EACCES && !has_seccomp_filter();
}

SyscallState probe_syscall() {
  if (!has_seccomp_filter()) {
    if (kernel_answers()) return SyscallState::answers;
    return errno == EPERM || errno == EACCES ? SyscallState::refused : SyscallState::missing;
  }
  // systemd's filters kill by default, so let another process try.
  const pid_t prober = fork_unnoticed();
  if (prober == 0) {
    ::prctl(PR_SET_DUMPABLE, 0L);
    ::_exit(kernel_answers() ? 0 : 1);
  }
  const auto status = prober > 0 ? wait_for(prober) : std::nullopt;
  const bool answers = status ? status == 0 : kernel_answers();
  return answers ? SyscallState::answers : SyscallState::filtered;
}

bool has_perf_capability() {
  constexpr unsigned perfmon = 38;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) return false;
  const auto has = [&](unsigned capability) {
    return (sets.at(capability / 32).effective >> capability % 32 & 1U) != 0;
  };
  if (!has(perfmon) && !has(CAP_SYS_ADMIN)) return false;
  // Only the initial user namespace maps every id.
  const auto mapping = read_file("/proc/self/uid_map");
  return !mapping || contains(*mapping, "4294967295");
}

}  // namespace

SyscallState perf_syscall_state() {
  static const SyscallState state = probe_syscall();
  return state;
}

Permissions read_permissions(const Sysroot& root) {
  return {.paranoid = root.read_integer("/proc/sys/kernel/perf_event_paranoid"),
          .privileged = has_perf_capability(),
          .under_seccomp = has_seccomp_filter(),
          .syscall = perf_syscall_state()};
}

}  // namespace pm
