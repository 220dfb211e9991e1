#include "os/thread_identity.h"

#include <pthread.h>

#include <atomic>

namespace pm {

std::uint64_t this_thread_token() {
  static std::atomic<std::uint64_t> last_token{0};
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(nullptr, nullptr, [] { thread_token = 0; });
  if (thread_token == 0) thread_token = ++last_token;
  return thread_token;
}

}  // namespace pm
