#include "profile/sampling/ptrace/short_transfer.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/text.h"
#include "symbols/stack_memory.h"

namespace pm {
namespace {

enum class Buffers { one, vector, message };

struct TransferKind {
  long number;
  // The call that moves one piece of it.
  long plain_number;
  Buffers buffers;
};

constexpr std::array transfer_kinds{TransferKind{SYS_write, SYS_write, Buffers::one},
                                    TransferKind{SYS_writev, SYS_write, Buffers::vector},
                                    TransferKind{SYS_sendto, SYS_sendto, Buffers::one},
                                    TransferKind{SYS_sendmsg, SYS_sendto, Buffers::message},
                                    TransferKind{SYS_read, SYS_read, Buffers::one},
                                    TransferKind{SYS_pread64, SYS_read, Buffers::one},
                                    TransferKind{SYS_readv, SYS_read, Buffers::vector},
                                    TransferKind{SYS_recvfrom, SYS_recvfrom, Buffers::one},
                                    TransferKind{SYS_recvmsg, SYS_recvfrom, Buffers::message},
                                    TransferKind{SYS_getrandom, SYS_getrandom, Buffers::one}};

// Whether only a signal or an error makes this call move fewer bytes than it was given.
bool moves_everything(const std::string& path, const struct stat& file, const SystemCall& call) {
  constexpr unsigned memory_devices = 1;
  if (call.number == SYS_getrandom || call.number == SYS_sendto) return true;
  // Of the memory devices, these are /dev/zero, full, random and urandom.
  if (call.number == SYS_read) {
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == memory_devices &&
           minor(file.st_rdev) >= 5 && minor(file.st_rdev) <= 9;
  }
  if (call.number == SYS_write) return S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode);
  std::array<char, 32> protocol{};
  ::getxattr(path.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
  const bool is_stream = contains(protocol.data(), "TCP") || contains(protocol.data(), "STREAM");
  return is_stream && (call.arguments[3] & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL;
}

}  // namespace

void ShortTransfer::add_pieces(pid_t tid, std::uint64_t vector_address, std::uint64_t count) {
  StackMemory memory{0, {}, tid};
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(count, IOV_MAX); ++i) {
    const std::uint64_t entry = vector_address + i * sizeof(iovec);
    pieces_.push_back({memory.word(entry).value_or(0), memory.word(entry + 8).value_or(0)});
  }
}

std::optional<ShortTransfer> ShortTransfer::of(pid_t tid, const StoppedThread& thread) {
  // The kernel moves no more in one call.
  constexpr std::int64_t largest_transfer_bytes = 0x7ffff000;
  const auto kind =
      std::ranges::find(transfer_kinds, thread.syscall_number(), &TransferKind::number);
  if (kind == transfer_kinds.end()) return std::nullopt;
  const std::int64_t moved = thread.result();
  const auto call = moved > 0 && moved < largest_transfer_bytes ? thread.call() : std::nullopt;
  if (!call) return std::nullopt;

  ShortTransfer rest;
  const auto& given = call->arguments;
  rest.call_ = {kind->plain_number, {given[0], 0, given[2], given[3]}};
  if (kind->buffers == Buffers::one) {
    rest.address_argument_ = kind->number == SYS_getrandom ? 0 : 1;
    rest.pieces_ = {{given.at(rest.address_argument_), given.at(rest.address_argument_ + 1)}};
  } else if (kind->buffers == Buffers::vector) {
    rest.add_pieces(tid, given[1], given[2]);
  } else {
    StackMemory memory{0, {}, tid};
    rest.call_.arguments[3] = given[2];
    rest.add_pieces(tid, memory.word(given[1] + offsetof(msghdr, msg_iov)).value_or(0),
                    memory.word(given[1] + offsetof(msghdr, msg_iovlen)).value_or(0));
  }
  if (!rest.advance(moved)) return std::nullopt;
  struct stat file {};
  const std::string path = fmt::format("/proc/{}/fd/{}", tid, static_cast<int>(given[0]));
  if (kind->number != SYS_getrandom && ::stat(path.c_str(), &file) != 0) return std::nullopt;
  rest.on_socket_ = S_ISSOCK(file.st_mode);
  if (rest.on_socket_ && rest.call_.number == SYS_write) rest.call_ = {SYS_sendto, {given[0]}};
  // A send that has moved bytes raises no SIGPIPE, and neither may its rest.
  if (rest.call_.number == SYS_sendto) rest.call_.arguments[3] |= MSG_NOSIGNAL;
  if (!moves_everything(path, file, rest.call_)) return std::nullopt;
  return rest;
}

SystemCall ShortTransfer::next_call() const {
  SystemCall call = call_;
  call.arguments.at(address_argument_) = pieces_.front().address;
  call.arguments.at(address_argument_ + 1) = pieces_.front().size_bytes;
  return call;
}

bool ShortTransfer::advance(std::int64_t result) {
  // A tracer sees the kernel's own codes for a restart, ERESTARTSYS to ERESTART_RESTARTBLOCK.
  if (result == -EINTR || (result <= -512 && result >= -516)) return true;
  // A socket gives an error such as ECONNRESET only once, so the program must have it now. Its next
  // call would find an ordinary end of the stream.
  if (on_socket_ && result < 0 && result != -EAGAIN && result != -EPIPE) error_ = result;
  if (result <= 0) return false;
  moved_bytes_ += result;
  auto left = static_cast<std::uint64_t>(result);
  while (!pieces_.empty() && pieces_.front().size_bytes <= left) {
    left -= pieces_.front().size_bytes;
    pieces_.pop_front();
  }
  if (pieces_.empty()) return false;
  pieces_.front() = {pieces_.front().address + left, pieces_.front().size_bytes - left};
  return true;
}

}  // namespace pm
