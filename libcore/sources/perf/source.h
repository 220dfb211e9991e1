// The events that perf_event_open counts.
#pragma once

#include <memory>

#include "sources/machine.h"
#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_perf_source(Machine& machine);

}  // namespace pm
