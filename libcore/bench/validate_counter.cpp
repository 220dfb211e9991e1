// Counts a workload as pm-stat would count any command.
#include <algorithm>
#include <csignal>

#include "bench/validate.h"
#include "measure/measurement.h"
#include "os/text.h"
#include "pm/error.h"

namespace pm {
namespace {

class WorkloadSink final : public Sink {
 public:
  WorkloadSink(std::string event, std::string excuse)
      : event_{std::move(event)}, excuse_{std::move(excuse)} {}

  void begin(const Header& header) override { header_ = &header; }
  void interval(const Slice& /*slice*/) override {}
  void end(const Slice& totals, const Outcome& /*outcome*/) override {
    for (const Record& record : totals.records) {
      if (record.part != 0) continue;
      const Definition& definition = header_->definitions[record.definition];
      const auto number = record.value.available() ? static_cast<double>(record.value.number) : 0;
      if (record.definition == 0) count_.elapsed_s = number;
      if (definition.name == excuse_) {
        count_.excuse = number;
      } else if (definition.scope == Scope::socket) {
        count_.shared = true;
      }
      if (definition.name == event_) {
        count_.value = record.value;
        count_.caveat = definition.caveat;
      }
    }
  }

  [[nodiscard]] const WorkloadCount& count() const { return count_; }

 private:
  std::string event_;
  std::string excuse_;
  const Header* header_ = nullptr;
  WorkloadCount count_{unavailable({"the measurement gave no value for it"})};
};

}  // namespace

WorkloadCounter command_counter(Machine& machine, std::vector<std::string> command) {
  return [&machine, command = std::move(command)](
             const KnownAnswer& check, const std::string& event, const Workload& workload) {
    Request request;
    request.command = command;
    request.command.push_back(workload.text());
    request.event_lists = {check.excuse.empty() ? event : event + "," + check.excuse};
    request.pin = std::to_string(check.cpu);
    request.exact = true;
    WorkloadSink sink{event, check.excuse};
    const int status = measure(request, machine, sink);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
      if (status == 128 + signal) throw Error{fmt::format("signal {} ended the checks", signal)};
    }
    if (status == 0) return sink.count();
    return WorkloadCount{
        unavailable({fmt::format("its kernel ended with status {}", status),
                     "to see why, run: pm-bench validate --kernel " + workload.text()})};
  };
}

}  // namespace pm
