// The sim:: events: what Valgrind's cachegrind counts as it runs a command.
#pragma once

#include <span>

#include "sources/source.h"

namespace pm {

std::unique_ptr<Source> make_sim_source();

// Why the target cannot be simulated, if it cannot.
std::optional<Problem> simulation_problem(const Target& target);
// Whether one of the events needs the caches to be simulated, which takes longer.
bool needs_simulated_caches(std::span<const Event> events);

}  // namespace pm
