// --pcp-host, for the tools that take event names.
#pragma once

#include "common/command_line.h"
#include "sources/pcp/settings.h"

namespace pm {

inline void define_pcp_host(Flags flags) {
  pcp_settings().restore_environment = true;
  flags.option("--pcp-host", "HOST", "The pmcd behind pcp:: events; the default is the local one",
               pcp_settings().host);
}

}  // namespace pm
