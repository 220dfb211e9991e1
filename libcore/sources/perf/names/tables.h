// Events by the names of the CPU's own file, and of vendor tables.
#pragma once

#include <optional>
#include <vector>

#include "sources/machine.h"
#include "sources/perf/names/terms.h"
#include "sources/source.h"

namespace pm {

// The events of that name: one, or one for each kind of core.
std::vector<TableEvent> find_table_events(std::string_view name, Machine& machine);

// Encodes them as one event, for every instance of their PMUs, with `more` terms on top. The event
// has a problem if the machine lacks those PMUs, or they cannot take the table's terms. Throws
// UsageError if they cannot take `more`.
Event encode_table_events(const std::vector<TableEvent>& entries, Machine& machine,
                          const std::vector<Term>& more = {});

// Why a PMU is not there: on this machine, or in the file of the CPU that --cpu names.
Problem missing_pmu_problem(const std::string& pmu, Machine& machine);

// Sets terms in an encoding for the PMU that the CPU files call `pmu`. Throws UsageError.
void set_table_terms(const std::vector<Term>& terms, const std::string& pmu, Encoding& encoding,
                     Machine& machine);

// Takes modifiers after the name.
std::optional<Event> resolve_table_event(std::string_view name, Machine& machine);

std::vector<EventInfo> list_table_events(Machine& machine);

// Adds to an error's remedy what is wrong with PM_EVENTS_PATH, if a name was looked for there.
std::string with_table_problem(const std::string& remedy, Machine& machine);

}  // namespace pm
