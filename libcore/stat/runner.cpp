#include "stat/runner.h"

#include <unistd.h>

#include <set>

#include "base/text.h"
#include "perf_event/opener.h"
#include "pm/error.h"
#include "process/signals.h"
#include "sources/perf/event_detail.h"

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

// The kernel patches its own code on every CPU when the first counter of such an event opens, and
// again when the last one closes. One that stays open, and never runs, spares each run both.
std::vector<UniqueFd> open_idle_counters(const Events& events) {
  std::vector<UniqueFd> counters;
  std::set<std::uint64_t> opened;
  for (const Event& event : events) {
    const auto* detail = std::any_cast<PerfEvent>(&event.detail);
    if (detail == nullptr || event.problem || detail->is_clock) continue;
    const perf_event_attr& own = detail->encodings[0].attr;
    if (own.type != PERF_TYPE_SOFTWARE || !opened.insert(own.config).second) continue;
    counters.push_back(open_event({following_tasks(unprivileged_software_event(own.config),
                                                   {Trigger::on_request, Descendants::left_out})})
                           .fd);
  }
  return counters;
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

Runner::Runner(Machine& machine) : series_{Catalog{machine}} {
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

void Runner::resolve(const Request& request) {
  Request key = request;
  key.command.assign(request.command.empty() ? 0 : 1, "");
  key.variables.clear();
  // Any other target depends on the CPUs that are online.
  const Target& target = series_.resolved.target;
  if (key == last_request_ && target.kind == TargetKind::command && target.cpus.empty()) return;
  series_.resolved = resolve_request(request, series_.catalog);
  last_request_ = std::move(key);
  if (idle_counters_.empty())
    idle_counters_ = open_idle_counters(series_.resolved.selection.events);
}

void Runner::run(const Request& request, std::optional<WholeResult>& result,
                 const BeforeRun& before_run) {
  result.reset();
  RunCollector collector{result};
  resolve(request);
  const int exit_code = measure(request, series_, collector, before_run);
  Selection& selection = series_.resolved.selection;
  for (std::size_t i = 0; i < selection.reported_events().size(); ++i) {
    const Record* record = result->totals.total_of(selection.passes + i);
    const Problem* problem = record == nullptr ? nullptr : record->value.problem.get();
    if (problem != nullptr && problem->code == ProblemCode::no_hardware_pmu)
      selection.events[i].problem = *problem;
  }
  // As in a shell's loop, a command that was asked to end also ends the series.
  if (exit_code == 128 + SIGINT || (exit_code == 128 + SIGTERM && !request.duration))
    result->outcome.interrupted = true;
}

int Runner::stop_signal() { return received_stop_signal; }

}  // namespace pm
