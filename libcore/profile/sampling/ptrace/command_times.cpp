#include "profile/sampling/ptrace/command_times.h"

#include "base/text.h"
#include "profile/notes.h"

namespace pm {
namespace {

Usage ended_children_usage() {
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  return Usage{used};
}

}  // namespace

CommandTimes::CommandTimes() : before_{ended_children_usage()} {}

void CommandTimes::check(Profile& profile) const {
  // The kernel divides the time by its ticks, so it takes this many to say anything.
  constexpr std::uint64_t least_cpu_ns = 200'000'000;
  constexpr double tolerance = 0.15;
  Usage used = ended_children_usage();
  used -= before_;
  const std::uint64_t cpu_ns = used[Account::cpu_ns].value_or(0);
  if (profile.sampled.name == cpu_time_event) profile.counted = cpu_ns;
  if (std::min(cpu_ns, sampled_ns_) < least_cpu_ns) return;
  const double found = static_cast<double>(in_syscalls_ns_) / static_cast<double>(sampled_ns_);
  const double counted =
      static_cast<double>(used[Account::system_ns].value_or(0)) / static_cast<double>(cpu_ns);
  if (found < counted + tolerance) return;
  profile.remarks.push_back(fmt::format(
      "The [kernel: …] rows are too large: they have {} of the CPU time, and the kernel counted "
      "{}. A "
      "stop takes microseconds to arrive, and comes early at a system call. The excess belongs to "
      "the code before those calls, so go by their callers' totals.",
      share_text(found), share_text(counted)));
}

}  // namespace pm
