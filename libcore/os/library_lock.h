// The one lock on what the library shares among a program's threads. No quick path takes it.
#pragma once

#include "os/no_cancellation.h"

namespace pm {

// It may be taken again by its holder. A fork waits for it, so that the child finds all consistent.
class LibraryLock {
 public:
  LibraryLock();
  LibraryLock(const LibraryLock&) = delete;
  LibraryLock& operator=(const LibraryLock&) = delete;
  ~LibraryLock();

 private:
  NoCancellation no_cancellation_;
};

}  // namespace pm
