// Calls a function as a thread ends, after its thread_local objects have gone.
#pragma once

#include <pthread.h>

namespace pm {

class ThreadExitHook {
 public:
  explicit ThreadExitHook(void (*function)(void*))
      : made_{::pthread_key_create(&key_, function) == 0} {}
  ThreadExitHook(const ThreadExitHook&) = delete;
  ThreadExitHook& operator=(const ThreadExitHook&) = delete;
  // A shared object that is unloaded takes the function with it.
  ~ThreadExitHook() {
    if (made_) ::pthread_key_delete(key_);
  }

  // For the calling thread. Null calls it off.
  void set(void* argument) const {
    if (made_) ::pthread_setspecific(key_, argument);
  }

 private:
  pthread_key_t key_{};
  bool made_;
};

}  // namespace pm
