// Asks pmcd what it has.
#pragma once

#include "sources/pcp/names.h"
#include "sources/source.h"

namespace pm {

// Each metric that matches, and each of its instances. Without wildcards, the metric is any part
// of a name. If pmcd fails, a note says so.
EventListing list_pcp_events(const PcpName& pattern);

}  // namespace pm
