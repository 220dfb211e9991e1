// What a tool can set about the pcp source, before it resolves any name.
#pragma once

#include <optional>
#include <string>

namespace pm {

struct PcpSettings {
  // From --pcp-host.
  std::optional<std::string> host;
  // libpcp copies its pcp.conf into the environment, which a launched command would inherit. Only
  // a process that has no other use for libpcp can take those variables out again.
  bool restore_environment = false;
};

PcpSettings& pcp_settings();

// --pcp-host, else PM_PCP_HOST, else the local pmcd, as libpcp names hosts.
std::string pcp_host();

// How long pmcd may take to accept a connection, and to answer each request.
int pcp_timeout_seconds();

}  // namespace pm
