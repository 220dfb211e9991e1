// Events written as mem:ADDRESS[/LENGTH][:ACCESS], which count accesses with a debug register.
#pragma once

#include <string_view>

#include "sources/event.h"

namespace pm {

// Takes a name for which is_breakpoint() holds, with any modifiers. Throws UsageError.
Event resolve_breakpoint(std::string_view name);

}  // namespace pm
