#include "stat/runner.h"

#include <unistd.h>

#include "base/text.h"
#include "pm/error.h"
#include "process/signals.h"

namespace pm {
namespace {

volatile std::sig_atomic_t received_stop_signal = 0;
volatile std::sig_atomic_t runner_pid = 0;

void note_stop_signal(int number) {
  received_stop_signal = number;
  // A command has this handler until its exec, and must end as it would without.
  if (::getpid() == runner_pid) return;
  std::signal(number, SIG_DFL);
  ::kill(::getpid(), number);
}

class RunCollector final : public Sink {
 public:
  explicit RunCollector(std::optional<WholeResult>& result) : result_{result} {}

  void begin(const Header& header) override { header_ = &header; }
  void interval(const RecordSet& /*record_set*/) override {}
  void end(const RecordSet& totals, const Outcome& outcome) override {
    result_ = {*header_, totals, outcome};
  }

 private:
  std::optional<WholeResult>& result_;
  const Header* header_ = nullptr;
};

}  // namespace

std::size_t parse_run_count(const char* flag, const std::string& text, std::size_t least) {
  const auto count = parse_unsigned(text);
  if (!count || *count < least || *count > run_limit) {
    throw UsageError{fmt::format("{} cannot be '{}'", flag, text),
                     fmt::format("give a number of runs from {} to {}", least, run_limit)};
  }
  return *count;
}

Runner::Runner(Machine& machine) : machine_{machine} {
  received_stop_signal = 0;
  runner_pid = ::getpid();
  struct sigaction action {};
  action.sa_handler = note_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : stopping_signals) {
    // The commands inherit what is ignored.
    if (signal_is_ignored(number)) continue;
    ::sigaction(number, &action, &original_actions_.emplace_back(number, action).second);
  }
}

Runner::~Runner() {
  for (const auto& [number, action] : original_actions_) ::sigaction(number, &action, nullptr);
}

void Runner::run(const Request& request, std::optional<WholeResult>& result,
                 const BeforeRun& before_run) {
  result.reset();
  RunCollector collector{result};
  const int exit_code = measure(request, machine_, collector, before_run);
  // As in a shell's loop, a command that was asked to end also ends the series.
  if (exit_code == 128 + SIGINT || (exit_code == 128 + SIGTERM && !request.duration))
    result->outcome.interrupted = true;
}

int Runner::stop_signal() { return received_stop_signal; }

}  // namespace pm
