// The sys:: events: sensors and traffic counters of the whole machine.
#pragma once

#include <memory>

#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_sys_source(const Sysroot& root);

}  // namespace pm
