// Keeps pthread_cancel() from ending a thread inside the library.
#pragma once

#include <pthread.h>

namespace pm {

// open(), read() and many others are cancellation points. The unwinding that starts there cannot
// pass a noexcept function or a destructor, and so would abort the program. While one of these
// lives, a request stays pending, for the program's own next cancellation point.
class NoCancellation {
 public:
  NoCancellation() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &original_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { ::pthread_setcancelstate(original_, nullptr); }

 private:
  int original_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace pm
