#include "sources/pcp/libpcp.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/immortal.h"
#include "base/text.h"
#include "os/environment.h"
#include "pm/error.h"
#include "sources/pcp/settings.h"

namespace pm {
namespace {

// libpcp reads its file once, and looks the variables up again at each connection.
std::map<std::string, std::string>& pcp_conf_variables() {
  static auto& variables = immortal(std::map<std::string, std::string>{});
  return variables;
}

// PCP 7 raised the library's version from 3 to 4.
SharedLibrary open_newest_libpcp() {
  const char* remedy = "install PCP's library: sudo apt install libpcp3, or libpcp4 for PCP 7";
  try {
    return {"libpcp.so.4", remedy};
  } catch (const Error& newer) {
    try {
      return {"libpcp.so.3", remedy};
    } catch (const Error& older) {
      throw Error{fmt::format("{}; {}", newer.what(), older.what()), remedy};
    }
  }
}

SharedLibrary open_libpcp() {
  SharedLibrary library = open_newest_libpcp();
  const char* named = std::getenv("PCP_CONF");
  const std::string path = named != nullptr ? named : environment_text("PCP_DIR") + "/etc/pcp.conf";
  if (::access(path.c_str(), R_OK) != 0) {
    throw Error{fmt::format("libpcp cannot read {}: {}", path, error_text(errno)),
                "install pcp-conf, or set PCP_CONF to a pcp.conf"};
  }
  return library;
}

}  // namespace

const SharedLibrary& load_libpcp() {
  static const SharedLibrary& library = immortal(open_libpcp());
  return library;
}

PipeSignalBlock::PipeSignalBlock() {
  ::sigemptyset(&pipe_);
  ::sigaddset(&pipe_, SIGPIPE);
  sigset_t before;
  ::pthread_sigmask(SIG_BLOCK, &pipe_, &before);
  was_blocked_ = ::sigismember(&before, SIGPIPE) == 1;
}

PipeSignalBlock::~PipeSignalBlock() {
  if (!was_blocked_) ::pthread_sigmask(SIG_UNBLOCK, &pipe_, nullptr);
}

void PipeSignalBlock::discard_pending() const {
  const timespec at_once{};
  ::sigtimedwait(&pipe_, nullptr, &at_once);
}

PcpConnectScope::PcpConnectScope() {
  ::sigaction(SIGPIPE, nullptr, &pipe_action_);
  if (!pcp_settings().restore_environment) return;
  environment_ = environment_entries();
  for (const auto& [name, value] : pcp_conf_variables()) ::setenv(name.c_str(), value.c_str(), 0);
}

PcpConnectScope::~PcpConnectScope() {
  ::sigaction(SIGPIPE, &pipe_action_, nullptr);
  if (!pcp_settings().restore_environment) return;
  for (const std::string& entry : environment_entries()) {
    if (std::ranges::count(environment_, entry) > 0) continue;
    const std::string name = entry.substr(0, entry.find('='));
    pcp_conf_variables()[name] = environment_text(name.c_str());
    ::unsetenv(name.c_str());
  }
}

}  // namespace pm
