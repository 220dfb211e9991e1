// The one way to open a perf event, with every fallback for old kernels and missing permissions.
// It also runs inside the user's process, so it neither allocates nor throws.
#pragma once

#include "os/unique_fd.h"
#include "perf_event/event_spec.h"

namespace pm {

// diagnose() turns it into a cause and a remedy.
struct OpenFailure {
  // The errno of the last attempt.
  int error = 0;
  // Whether that attempt included counting in the kernel.
  bool with_kernel = false;
  // The errno that made the opener narrow the event to user space; zero if it did not.
  int narrowed_after = 0;
};

struct OpenResult {
  // Empty on failure. Within a HighDescriptorScope its number is high, and it has the mark of
  // ownership.h.
  UniqueFd fd;
  OpenFailure failure;
  // The fallbacks that the spec allowed and the opener used.
  bool narrowed = false;
  bool left_group = false;
};

OpenResult open_event(EventSpec spec);

// Whether the errno is a lack of descriptors or memory, which says nothing about the event.
bool is_shortage(int error);

}  // namespace pm
