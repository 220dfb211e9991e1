// The subfunctions of the MEX function, apart from the MEX API.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pm/rates.h"

namespace pm {

struct MexCall {
  // "start", "read" and so on.
  std::string function;
  // The arguments after it, by type.
  std::vector<std::string> texts;
  std::vector<double> numbers;
  std::size_t outputs = 0;
};

struct MexAnswer {
  // One for each output, or all for the only output.
  std::vector<double> values;
  // Under 1 if they are estimates.
  double coverage = 1;
};

// It counts all threads of the process, since BLAS works in threads of its own.
class MexSession {
 public:
  // Throws UsageError, which leaves the counters as they were, or Error.
  MexAnswer call(const MexCall& call);

 private:
  void start(const MexCall& call);
  MexAnswer accumulate(const MexCall& call);
  MexAnswer stop(const MexCall& call);
  MexAnswer rate(const MexCall& call, RateMeter::Kind kind);
  void require_idle(const std::string& function) const;
  void require_started(const MexCall& call) const;

  std::optional<EventSet> events_;
  std::optional<RateMeter> rates_;
};

}  // namespace pm
