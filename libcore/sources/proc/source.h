// The proc:: events: the kernel's accounting of a command, a process or a cgroup.
#pragma once

#include <memory>

#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_proc_source();

}  // namespace pm
