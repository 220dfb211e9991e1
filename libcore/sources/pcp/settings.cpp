#include "sources/pcp/settings.h"

#include <algorithm>

#include "base/immortal.h"
#include "base/text.h"
#include "os/environment.h"

namespace pm {

PcpSettings& pcp_settings() {
  static PcpSettings& settings = immortal(PcpSettings{});
  return settings;
}

std::string pcp_host() {
  const std::string host{trim(pcp_settings().host.value_or(environment_text("PM_PCP_HOST")))};
  if (host.empty()) return "local:";
  return host.starts_with('/') ? "unix:" + host : host;
}

int pcp_timeout_seconds() {
  // libpcp cuts the time to whole seconds, and takes zero for never.
  const auto asked = parse_finite(environment_text("PMCD_REQUEST_TIMEOUT"));
  return asked && *asked > 0 ? static_cast<int>(std::clamp(*asked + 0.999, 1.0, 3600.0)) : 3;
}

}  // namespace pm
