// Functions that get chosen counters' values whenever the program publishes them.
#pragma once

#include <span>

#include "pm/pm.h"
#include "sources/app/blocks.h"

namespace pm {

// Each throws UsageError. A listener may call any of them.
int add_listener(std::span<const int> ids, pm_counter_listener function, void* context);
void remove_listener(int handle);
void call_listeners(CounterScope scope, int index);

}  // namespace pm
