// What this process may ask of perf_event_open.
#pragma once

#include <cstdint>
#include <optional>

#include "os/sysroot.h"

namespace pm {

enum class SyscallState {
  answers,
  // A seccomp filter fails the call, or would kill the caller.
  filtered,
  // The kernel, or a sandbox in its place, has none.
  missing,
  // Something else fails every call, as a sandbox or a tracer can.
  refused,
};

struct Permissions {
  std::optional<std::int64_t> paranoid;
  // CAP_PERFMON or CAP_SYS_ADMIN, which count only outside user namespaces.
  bool privileged = false;
  bool under_seccomp = false;
  SyscallState syscall = SyscallState::answers;
};

Permissions read_permissions(const Sysroot& root);

// Permissions::syscall alone. It is tested once, in a child process if a filter might kill.
SyscallState perf_syscall_state();

}  // namespace pm
