// Asks pmcd what it has.
#pragma once

#include "sources/pcp/names.h"
#include "sources/source.h"

namespace pm {

struct PcpListedMetric {
  EventInfo info;
  // Set if a fetch gives no number of it.
  std::optional<Problem> problem;
};

// Each metric that matches, and each of its instances. Without wildcards, the metric is any part
// of a name. If pmcd fails, `notes` says so.
std::vector<PcpListedMetric> list_pcp_events(const PcpName& pattern, Notes& notes);

}  // namespace pm
