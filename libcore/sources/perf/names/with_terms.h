// Names with terms between slashes, after a PMU or after an event: cpu/event=0xc0/, cycles/name=c/.
#pragma once

#include "sources/machine.h"
#include "sources/perf/names/terms.h"

namespace pm {

// Nothing if `pmu` names no PMU, here or on other machines. Throws UsageError.
std::optional<Event> resolve_on_pmu(const std::string& pmu, const std::vector<Term>& terms,
                                    Machine& machine);

// Sets terms in the event that `name` gave, as for INST_RETIRED.ANY_P/cmask=1/. Throws UsageError.
void amend_with_terms(Event& event, const std::string& name, const std::vector<Term>& terms,
                      Machine& machine);

}  // namespace pm
