// Finds the actual cause behind a failed perf_event_open, and its remedy.
#pragma once

#include "base/problem.h"
#include "model/target.h"
#include "perf_event/encoding.h"
#include "perf_event/permissions.h"

namespace pm {

struct OpenFailure {
  int error = 0;
  Encoding encoding;
  // Whether the event cannot do without counting in the kernel.
  bool needs_kernel = false;
  TargetKind target = TargetKind::command;
  // Whether the measured process is another user's.
  bool foreign = false;
};

Problem diagnose(const OpenFailure& failure, const Permissions& permissions);

Problem no_hardware_pmu();
Problem absent_pmu(const std::string& name);
Problem unsupported_by_cpu();
Problem blocked_syscall(SyscallState state);
Problem group_too_large();
Problem cgroup_without_perf();
// `needed` is the highest level that allows what was asked.
Problem too_paranoid(std::int64_t paranoid, int needed);

}  // namespace pm
