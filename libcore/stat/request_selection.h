// From a request to what is counted for it, and to the header of its result.
#pragma once

#include "metrics/selection.h"
#include "model/result.h"
#include "sources/catalog.h"
#include "stat/request.h"

namespace pm {

// Scheduled. Throws UsageError.
Selection select_request(const Request& request, Catalog& catalog, const Target& target);

// It does not depend on the command, beyond that there is one.
struct ResolvedRequest {
  Target target;
  Selection selection;
  CpuList pin;
};
// Throws UsageError.
ResolvedRequest resolve_request(const Request& request, Catalog& catalog);

// Why nothing but the simulated events has a value in their pass.
Problem ran_under_valgrind(bool exact);

Header make_header(const Request& request, const Target& target, const Selection& selection,
                   Machine& machine);

}  // namespace pm
