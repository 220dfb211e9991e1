// Events by the names of the CPU's own file, and of vendor tables.
#pragma once

#include <optional>
#include <vector>

#include "sources/machine.h"
#include "sources/perf/terms.h"
#include "sources/source.h"

namespace pm {

// The events of that name: one, or one for each kind of core.
std::vector<TableEvent> find_table_events(std::string_view name, Machine& machine);

// Encodes them as one event, for every instance of their PMUs, with `more` terms on top. The event
// has a problem if the machine lacks those PMUs. Throws UsageError for a term that they do not
// have.
Event encode_table_events(const std::vector<TableEvent>& entries, Machine& machine,
                          const std::vector<Term>& more = {});

// Takes modifiers after the name.
std::optional<Event> resolve_table_event(std::string_view name, Machine& machine);

std::vector<Offer> table_offers(Machine& machine);

}  // namespace pm
