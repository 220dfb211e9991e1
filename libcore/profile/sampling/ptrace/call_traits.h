// What the ptrace sampler must know about particular system calls.
#pragma once

#include "profile/sampling/ptrace/thread_probe.h"

namespace pm {

// Whether a thread that waits like this can be stopped with no effect that it could see. Unless the
// wait `is_fresh`, it may have begun long ago.
bool may_stop_in_wait(const ThreadState& state, bool is_fresh);

// Whether the call updates the scheduler's accounts. A thread on a shared CPU then loses it there
// far more often than the call's own time explains.
bool invites_preemption(long syscall);

}  // namespace pm
