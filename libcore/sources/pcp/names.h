// The syntax of PCP's event names, and finding the metrics that one stands for.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/pcp/connection.h"

namespace pm {

// Either part may hold wildcards.
struct PcpName {
  std::string metric;
  std::optional<std::string> instance;
};

// Nothing unless it starts with pcp::, PAPI's pcp:::, or "perfevent.". It connects to nothing.
std::optional<PcpName> parse_pcp_name(std::string_view name);

// "pcp::METRIC:INSTANCE", with quotes where an -e list needs them.
std::string pcp_event_name(const std::string& metric, const std::string& instance);

// The metrics that match a pattern with wildcards.
std::vector<std::string> match_pcp_metrics(PcpConnection& pmcd, const std::string& pattern);

// The one of that name or, as in PCP, first word; or else those that match it as a pattern.
std::vector<PcpInstance> match_pcp_instances(const std::vector<PcpInstance>& instances,
                                             const std::string& wanted);

}  // namespace pm
