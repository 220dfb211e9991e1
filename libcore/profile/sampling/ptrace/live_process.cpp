#include "profile/sampling/ptrace/live_process.h"

#include <algorithm>
#include <climits>

#include "base/text.h"

namespace pm {
namespace {

// A library can be replaced by one of the same name, size and address, which only its inode shows.
constexpr Duration mappings_lifetime = std::chrono::milliseconds{250};
// A stack can be cut off for another reason than a new mapping.
constexpr Duration mappings_retry_period = std::chrono::milliseconds{20};

std::string proc_link_target(const std::string& path) {
  std::array<char, PATH_MAX> target;  // NOLINT: readlink() fills it.
  const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
  return {target.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
}

// This costs a few microseconds a mapping, where reading them all can take milliseconds.
bool is_still_mapped(pid_t tid, const UnwoundStack& stack) {
  std::vector<const CodeMapping*> checked;
  for (const UnwoundFrame& frame : stack.frames) {
    const CodeMapping& mapping = *frame.mapping;
    if (!mapping.is_from_file() || std::ranges::count(checked, &mapping) > 0) continue;
    checked.push_back(&mapping);
    if (proc_link_target(fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, mapping.start,
                                     mapping.end)) != mapping.path)
      return false;
  }
  return !stack.frames.empty();
}

}  // namespace

void LiveProcess::reload(pid_t tid) {
  const std::string program =
      CodeMapping{.path = proc_link_target(fmt::format("/proc/{}/exe", tid))}.plain_path();
  if (!program.empty() && std::exchange(program_, program) != program) {
    ++image_;
    space_ = {pid_, finder_};
  }
  space_.reload(tid);
  loaded_at_ = Clock::now();
}

void LiveProcess::unwind_thread(pid_t tid, const Registers& registers, StackMemory& memory,
                                UnwoundStack& stack) {
  unwind(space_, registers, memory, stack);
  const Instant now = Clock::now();
  if (now < loaded_at_ + mappings_lifetime && (stack.is_whole || now < next_retry_) &&
      is_still_mapped(tid, stack))
    return;
  reload(tid);
  unwind(space_, registers, memory, stack);
  if (!stack.is_whole) next_retry_ = now + mappings_retry_period;
}

void StackSnapshot::take(LiveProcess& process, pid_t tid, const Registers& registers,
                         std::uint64_t top, UnwoundStack& stack) {
  constexpr std::uint64_t largest_copy_bytes = 1 << 20;
  registers_ = registers;
  // A thread can be on another stack than before, as in a signal handler or after an exec.
  const std::uint64_t size_bytes = top - registers.sp();
  copy_ = size_bytes < largest_copy_bytes
              ? read_process_memory(tid, registers.sp(), size_bytes, buffer_)
              : "";
  if (!copy_.empty() && copy_.size() == size_bytes) return;
  copy_ = {};
  StackMemory live{0, {}, tid};
  process.unwind_thread(tid, registers, live, stack);
}

void StackSnapshot::finish(LiveProcess& process, pid_t tid, UnwoundStack& stack) {
  if (!copy_.empty()) {
    StackMemory copied{registers_.sp(), copy_};
    process.unwind_thread(tid, registers_, copied, stack);
  }
}

std::uint64_t top_of(const UnwoundStack& stack) {
  // The outermost frame can have a return address of zero to read.
  constexpr std::uint64_t outermost_frame_bytes = 64;
  return stack.is_whole ? stack.frames.back().sp + outermost_frame_bytes : 0;
}

}  // namespace pm
