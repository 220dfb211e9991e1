// System calls by number, and the one that a sample in the kernel was taken in.
#pragma once

#include <string>

#include "symbols/unwinder.h"

namespace pm {

// "fdatasync", or "syscall 612" for one that this build's headers lack.
std::string syscall_name(long number);

// For a thread that is in the kernel with these registers in user space, at `entry`. Empty if an
// interrupt or a fault took it there. The kernel's own frames do not always tell: its function
// for a call can jump to another, and its names can be hidden.
std::string syscall_entered_at(const UnwoundFrame& entry, const Registers& registers);

}  // namespace pm
