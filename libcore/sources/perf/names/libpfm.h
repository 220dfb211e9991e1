// The CPU's native events, by libpfm4's tables. The library starts at the first call here, and
// stays with that call's machine.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/machine.h"
#include "sources/perf/event_detail.h"
#include "sources/source.h"

namespace pm {

// A ':', '.' or '_' may come before the unit mask. Throws UsageError if libpfm4 knows the event
// but not the rest of the name.
std::optional<Event> resolve_native(std::string_view name, Machine& machine);

// The core events, one for each unit mask.
std::vector<EventInfo> list_native_events(Machine& machine);

// What libpfm4 calls this CPU's core PMUs; empty if it does not know the CPU.
std::vector<std::string> native_core_names(Machine& machine);

}  // namespace pm
