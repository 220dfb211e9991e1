// Measures one run after another, and notices when the user wants no more.
#pragma once

#include <csignal>
#include <functional>

#include "model/whole_result.h"
#include "os/unique_fd.h"
#include "stat/measurement.h"

namespace pm {

// Called before each run, and with `done == total` after the last.
using RunProgress =
    std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

inline constexpr std::size_t run_limit = 100'000;
// Throws UsageError, naming the flag.
std::size_t parse_run_count(const char* flag, const std::string& text, std::size_t least);

// While one lives, a signal between runs does not end this process, so the runs are reported.
class Runner {
 public:
  explicit Runner(Machine& machine);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  // As measure(). `result` is set if the run got as far as its report, even if this then throws.
  // Its outcome is `interrupted` if a signal may have cut it short.
  void run(const Request& request, std::optional<WholeResult>& result,
           const BeforeRun& before_run = {});

  // The signal that came between runs, or zero.
  [[nodiscard]] static int stop_signal();

 private:
  void resolve(const Request& request);

  SeriesState series_;
  // Of the last run, without its command.
  std::optional<Request> last_request_;
  std::vector<UniqueFd> idle_counters_;
  std::vector<std::pair<int, struct sigaction>> original_actions_;
};

}  // namespace pm
