// Performance Co-Pilot's metrics, as pcp::METRIC[:INSTANCE]. Only such a name causes a connection.
#pragma once

#include "sources/source.h"

namespace pm {

// It offers no event, since that would take a connection; sources/pcp/listing.h lists them.
std::unique_ptr<Source> make_pcp_source();

// Why a metric of text or records cannot be an event.
Problem pcp_metric_is_no_number(const std::string& metric);

}  // namespace pm
