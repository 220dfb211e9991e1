// The cgroup:: events: how the target's cgroup held it back, and what it charged it.
#pragma once

#include "os/sysroot.h"
#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_cgroup_source(const Sysroot& root);

}  // namespace pm
