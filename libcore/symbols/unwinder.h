// Finds the chain of calls from a thread's registers and its stack.
#pragma once

#include "symbols/address_space.h"

namespace pm {

inline constexpr std::size_t stack_depth_limit = 10'000;

struct UnwoundFrame {
  // For a caller, it is within the call instruction.
  CodeAddress code;
  std::uint64_t sp = 0;
  // Valid until the process's mappings change.
  const CodeMapping* mapping = nullptr;

  bool operator==(const UnwoundFrame& other) const { return code == other.code && sp == other.sp; }
};

struct UnwoundStack {
  // The innermost comes first.
  std::vector<UnwoundFrame> frames;
  // Whether the last is the one that the thread started in.
  bool is_whole = false;
};

// The program counter and the stack pointer must be known. `stack` is filled anew.
void unwind(AddressSpace& space, Registers registers, StackMemory& memory, UnwoundStack& stack);

}  // namespace pm
