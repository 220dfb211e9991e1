// Tells whether this is a virtual machine.
#pragma once

#include <optional>
#include <string>

#include "os/sysroot.h"

namespace pm {

// The hypervisor's name, which is empty if it is unknown. Nothing on bare metal.
std::optional<std::string> find_hypervisor(const Sysroot& root);

}  // namespace pm
