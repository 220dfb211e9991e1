// Reads PCP metrics, all in one fetch.
#pragma once

#include "sources/pcp/connection.h"
#include "sources/pcp/names.h"
#include "sources/source.h"

namespace pm {

// Each event's detail is a PcpName without wildcards. Without an instance, it is the sum of all.
// Whatever fails, now or later, shows in the observations, so a set that starts again can recover.
std::unique_ptr<Meter> open_pcp_meter(std::shared_ptr<PcpConnection> pmcd, const Events& events,
                                      const std::vector<std::size_t>& own);

// For a pmcd that cannot be reached.
std::unique_ptr<Meter> failed_pcp_meter(const Problem& problem,
                                        const std::vector<std::size_t>& own);

// Why a fetch gave no value of a metric.
Problem missing_pcp_value(const PcpConnection& pmcd, const std::string& name, int error);

}  // namespace pm
