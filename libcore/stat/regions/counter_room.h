// Asks the kernel what room the PMU has for a thread's copies of pm-stat's hardware events.
#pragma once

#include "sources/machine.h"
#include "sources/perf/self/plan.h"

namespace pm {

// How often the hardware events among `own`, whose plan that is, can be counted at once on every
// kind of core: 0, 1, or 2 for at least twice.
int copies_that_fit(const Events& events, const std::vector<std::size_t>& own,
                    const ThreadPlan& plan, Machine& machine);

// Whether the plan's hardware events fit twice beside so many that an outer pm-stat counts.
bool fits_twice_beside(const ThreadPlan& plan, std::size_t outer_events, Machine& machine);

// Whether a thread's copies displace all of pm-stat's counters for `own` or none, and have an
// equivalent for each.
bool copies_can_stand_in(const Events& events, const std::vector<std::size_t>& own,
                         Machine& machine);

// Makes sure that pm-stat's counters never run beside the plan's, except on a kind of core that has
// room for both. Gives a copy of the plan in which the entries for such cores have no event.
ThreadPlan displace_originals(ThreadPlan& plan, const Events& events, Machine& machine);

}  // namespace pm
