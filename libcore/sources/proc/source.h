// The proc:: events: the kernel's accounting of a command, a process or a cgroup.
#pragma once

#include <memory>

#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_proc_source();

// The seconds that the target's processes lived, added up. Users cannot name it.
inline constexpr const char* process_lifetime_name = "proc::lifetime";
Event process_lifetime_event();

}  // namespace pm
