#include "runtime/regions/thread_messages.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <bit>
#include <cerrno>

namespace pm {
namespace {

constexpr std::uint64_t unknown_namespace = 1;

bool send_to_pm_stat(const RegionPlan& plan, ThreadLabel label, std::span<const int> descriptors) {
  label.token = plan.arena->token();
  return send_descriptors(plan.socket_address, std::bit_cast<MessageLabel>(label), descriptors);
}

// The kernel gives a file's owner in the namespace of whoever asks, for as long as that thread
// lives. So the thread waits for the answer.
std::optional<OuterIds> ask_for_ids(const RegionPlan& plan) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return std::nullopt;
  const UniqueFd near{ends[0]};
  UniqueFd far{ends[1]};
  const f_owner_ex owner{F_OWNER_TID, ::gettid()};
  const timeval timeout{.tv_sec = 2};
  if (::fcntl(far.get(), F_SETOWN_EX, &owner) != 0 ||
      ::setsockopt(near.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
      !send_to_pm_stat(plan, {}, std::array{far.get()})) {
    return std::nullopt;
  }
  far.reset();
  OuterIds ids;
  if (TEMP_FAILURE_RETRY(::recv(near.get(), &ids, sizeof ids, 0)) != sizeof ids)
    return std::nullopt;
  return ids;
}

}  // namespace

std::uint64_t own_pid_namespace() {
  struct stat status {};
  return ::stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : unknown_namespace;
}

std::optional<OuterIds> outer_ids(const RegionPlan& plan) {
  const bool are_own = plan.pid_namespace == 0 || (plan.pid_namespace != unknown_namespace &&
                                                   plan.pid_namespace == own_pid_namespace());
  return are_own ? OuterIds{::getpid(), ::gettid()} : ask_for_ids(plan);
}

bool ask_monitor_to_listen(const RegionPlan& plan) { return send_to_pm_stat(plan, {}, {}); }

bool send_counters(const RegionPlan& plan, const ThreadBlock& thread,
                   std::span<const int> counters) {
  return send_to_pm_stat(plan,
                         {.block = plan.arena->id_of(&thread),
                          .thread = static_cast<std::uint64_t>(thread.id),
                          .pid = static_cast<std::uint64_t>(thread.pid)},
                         counters);
}

}  // namespace pm
