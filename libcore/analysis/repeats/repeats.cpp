#include "analysis/repeats/repeats.h"

#include <exception>

#include "analysis/repeats/run_set.h"
#include "base/text.h"
#include "counting/top_down.h"
#include "process/child.h"
#include "process/rerun_input.h"

namespace pm {
namespace {

class RunSeries {
 public:
  RunSeries(const Request& request, Repeats repeats, Machine& machine)
      : request_{request}, repeats_{repeats}, runner_{machine} {}

  int run(Sink& sink, const RunProgress& progress) {
    const std::size_t total = repeats_.warmup + repeats_.runs;
    for (std::size_t step = 0; step < total && !stopped_; ++step) {
      const bool warming = step < repeats_.warmup;
      progress(warming ? "warm-up" : "run", warming ? step : step - repeats_.warmup,
               warming ? repeats_.warmup : repeats_.runs);
      if (Runner::stop_signal() != 0) {
        stop_between_runs();
      } else {
        run_once(warming);
      }
    }
    progress("", total, total);
    if (runs_.size() > 0) report(sink);
    if (failure_) std::rethrow_exception(failure_);
    if (runs_.size() == 0) {
      throw LaunchError{"a signal ended the measurement before its first run", "", exit_code_};
    }
    return exit_code_;
  }

 private:
  void keep_exit_code(int exit_code) { exit_code_ = exit_code_ == 0 ? exit_code : exit_code_; }

  void stop(const std::string& why) {
    stopped_ = true;
    notes_.emplace_back(
        fmt::format("{} The result covers {} of {} runs.", why, runs_.size(), repeats_.runs));
  }

  void stop_between_runs() {
    keep_exit_code(128 + Runner::stop_signal());
    stop("A signal ended the measurement.");
  }

  void run_once(bool warming) {
    input_.rewind();
    std::optional<WholeResult> result;
    try {
      runner_.run(request_, result);
    } catch (const Error&) {
      failure_ = std::current_exception();
      if (result && !warming) runs_.add(*result);
      return stop("An error ended the measurement.");
    }
    const int exit_code = result->outcome.exit_code;
    const std::size_t number = runs_.size() + 1;
    if (warming && exit_code != 0 && exit_code_ == 0 && !result->outcome.interrupted)
      notes_.emplace_back(fmt::format("A warm-up run exited with {}.", exit_code));
    keep_exit_code(exit_code);

    if (result->outcome.interrupted) {
      keep_exit_code(128 + SIGINT);
      // Half a run would drag the means down, but is better than nothing.
      if (number == 1 && !warming) runs_.add(*result);
      return stop(fmt::format("A signal ended run {}{}.", number,
                              number == 1 ? " early" : ", which is left out"));
    }
    if (warming) return;
    if (number > 1 && exit_code != first_exit_code_) {
      return stop(fmt::format(
          "Run {} exited with {}, and those before it with {}. It did other work, and is left out.",
          number, exit_code, first_exit_code_));
    }
    first_exit_code_ = exit_code;
    runs_.add(*result);
  }

  void report(Sink& sink) {
    WholeResult result = runs_.summary();
    Outcome& outcome = result.outcome;
    outcome.exit_code = exit_code_;
    outcome.warmup_runs = repeats_.warmup;
    outcome.notes.insert(outcome.notes.begin(), notes_.begin(), notes_.end());
    if (!request_.command.empty() && runs_.size() + repeats_.warmup > 1)
      RerunInput::note_if_consumed(outcome.notes);
    name_bottlenecks(result.header, result.totals, outcome.verdicts);
    sink.begin(result.header);
    sink.end(result.totals, outcome);
  }

  const Request& request_;
  Repeats repeats_;
  Runner runner_;
  RerunInput input_;
  RunSet runs_;
  Notes notes_;
  std::exception_ptr failure_;
  int first_exit_code_ = 0;
  int exit_code_ = 0;
  bool stopped_ = false;
};

}  // namespace

void check_repeatable(const Request& request) {
  check_request(request);
  if (request.interval) {
    throw UsageError{
        "-r and --warmup repeat the measurement, and intervals do not match between runs",
        "leave out -I, or -r and --warmup"};
  }
  if (request.command.empty() && !request.duration) {
    throw UsageError{"-r and --warmup repeat a measurement, and nothing ends this one",
                     "give a command or --duration"};
  }
}

int measure_repeatedly(const Request& request, Repeats repeats, Machine& machine, Sink& sink,
                       const RunProgress& progress) {
  check_repeatable(request);
  return RunSeries{request, repeats, machine}.run(sink, progress);
}

}  // namespace pm
