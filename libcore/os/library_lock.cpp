#include "os/library_lock.h"

#include <pthread.h>

#include <mutex>

namespace pm {
namespace {

// A recursive mutex knows its holder by a thread id, which a fork changes.
constinit std::mutex library_mutex;
constinit thread_local int library_lock_depth = 0;

void take_library_lock() {
  if (library_lock_depth++ == 0) library_mutex.lock();
}

void release_library_lock() {
  if (--library_lock_depth == 0) library_mutex.unlock();
}

}  // namespace

LibraryLock::LibraryLock() {
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(take_library_lock, release_library_lock, release_library_lock);
  take_library_lock();
}

LibraryLock::~LibraryLock() { release_library_lock(); }

}  // namespace pm
