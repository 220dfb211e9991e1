// The events that perf_event_open counts. names/ encodes each kind of name, and counting/ opens
// them for a target; threads/ splits them by thread, and self/ has a thread's own counters.
#pragma once

#include <memory>

#include "sources/machine.h"
#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_perf_source(Machine& machine);

}  // namespace pm
