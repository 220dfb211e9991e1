// Loads libpcp, and undoes what it does to the process's signals and environment.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "os/shared_library.h"

namespace pm {

// Throws Error if the library is missing, or its configuration, without which it would exit.
const SharedLibrary& load_libpcp();

// While it lives, a write to a pmcd that has died does not kill the process.
class PipeSignalBlock {
 public:
  PipeSignalBlock();
  PipeSignalBlock(const PipeSignalBlock&) = delete;
  PipeSignalBlock& operator=(const PipeSignalBlock&) = delete;
  ~PipeSignalBlock();

  // For after a failed request, which may have raised the signal.
  void discard_pending() const;

 private:
  sigset_t pipe_{};
  bool was_blocked_ = false;
};

// In connecting, libpcp ignores SIGPIPE for good and fills the environment. This undoes both.
class PcpConnectScope {
 public:
  PcpConnectScope();
  PcpConnectScope(const PcpConnectScope&) = delete;
  PcpConnectScope& operator=(const PcpConnectScope&) = delete;
  ~PcpConnectScope();

 private:
  struct sigaction pipe_action_ {};
  std::vector<std::string> environment_;
};

}  // namespace pm
