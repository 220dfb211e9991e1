// Tells threads apart without a system call.
#pragma once

#include <cstdint>

namespace pm {

// Zero until this_thread_token() is first called in the thread, and again in a forked child.
inline constinit thread_local std::uint64_t thread_token = 0;

// Unlike a thread id or a pthread_t, it is never used again in the process or its forked children.
std::uint64_t this_thread_token();

}  // namespace pm
