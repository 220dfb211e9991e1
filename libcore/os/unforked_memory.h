// Memory that a launched command does not inherit.
#pragma once

#include <memory_resource>

namespace pm {

// What a launcher holds counts towards its command's peak memory, and freeing it at the exec counts
// towards elapsed. These pages do neither. All but a small allocation is a mapping, so put a pool
// before it.
std::pmr::memory_resource* unforked_memory();

}  // namespace pm
