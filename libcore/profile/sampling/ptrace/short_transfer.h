// The rest of a read or a write that a ptrace stop has cut short. Without a signal, a write to a
// pipe or a read of /dev/zero moves all its bytes, and programs rely on that.
#pragma once

#include <deque>

#include "profile/sampling/ptrace/stopped_thread.h"

namespace pm {

class ShortTransfer {
 public:
  // Nothing if the call is no transfer, is complete, or may be short anyway, as a read of a pipe.
  static std::optional<ShortTransfer> of(pid_t tid, const StoppedThread& thread);

  // The call that moves the next bytes.
  [[nodiscard]] SystemCall next_call() const;
  // Takes that call's result. False once nothing is left to try.
  bool advance(std::int64_t result);
  // What the program's own call is to return.
  [[nodiscard]] std::int64_t result() const { return error_ != 0 ? error_ : moved_bytes_; }

 private:
  struct Piece {
    std::uint64_t address = 0;
    std::uint64_t size_bytes = 0;
  };
  void add_pieces(pid_t tid, std::uint64_t vector_address, std::uint64_t count);

  SystemCall call_;
  // Which of its arguments is the address. The size follows it.
  std::size_t address_argument_ = 1;
  std::deque<Piece> pieces_;
  std::int64_t moved_bytes_ = 0;
  bool on_socket_ = false;
  // A negated errno, or zero.
  std::int64_t error_ = 0;
};

}  // namespace pm
