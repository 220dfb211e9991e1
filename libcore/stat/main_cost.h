// Names the main cost of a default measurement, by the rules of groups/rules/main-cost.json.
#pragma once

#include "counting/tally_table.h"
#include "metrics/selection.h"
#include "sources/catalog.h"
#include "stat/request.h"

namespace pm {

// Appends the events that the rules need beyond the default ones. No result shows them.
void add_cost_evidence(Selection& selection, Catalog& catalog, const Target& target);

// Nothing if no rule holds, or there was too little to go by.
std::optional<MainCost> find_main_cost(const Request& request, const CpuList& pin,
                                       const Selection& selection, const TallyTable& totals,
                                       const Value& elapsed);

}  // namespace pm
