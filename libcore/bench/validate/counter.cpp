// Counts a workload as pm-stat would count any command.
#include <csignal>
#include <memory>

#include "base/text.h"
#include "bench/validate/validate.h"
#include "pm/error.h"
#include "stat/runner.h"

namespace pm {
namespace {

WorkloadCount count_in(const WholeResult& result, const std::string& event,
                       const std::map<std::string, double>& excuses) {
  WorkloadCount count{unavailable({"the measurement gave no value for it"})};
  for (const Record& record : result.totals.records) {
    if (record.part != 0) continue;
    const Definition& definition = result.header.definitions[record.definition];
    const auto number = record.value.available() ? static_cast<double>(record.value.number) : 0;
    if (record.definition == 0) count.elapsed_s = number;
    if (const auto excuse = excuses.find(definition.name); excuse != excuses.end()) {
      count.excuse += number * excuse->second;
    } else if (definition.scope == Scope::socket) {
      count.shared = true;
    }
    if (definition.group == top_down_group) count.shares.emplace(definition.name, record.value);
    if (definition.name == event) {
      count.value = record.value;
      count.caveat = definition.caveat;
    }
  }
  return count;
}

}  // namespace

WorkloadCounter command_counter(Machine& machine, std::vector<std::string> command) {
  return [runner = std::make_shared<Runner>(machine), command = std::move(command)](
             const KnownAnswer& check, const std::string& event, const KnownWorkload& workload) {
    Request request;
    request.command = command;
    request.command.push_back(workload.text());
    request.event_lists = {event};
    for (const auto& excuse : check.excuses) request.event_lists.push_back(excuse.first);
    if (check.is_top_down()) request.groups = {top_down_group};
    request.pin = std::to_string(check.cpu);
    request.exact = true;
    std::optional<WholeResult> result;
    if (Runner::stop_signal() == 0) runner->run(request, result);
    const int status = result ? result->outcome.exit_code : 0;
    if (!result || result->outcome.interrupted || status == 128 + SIGHUP || status == 128 + SIGQUIT)
      throw Error{"a signal ended the checks"};
    if (status == 0) return count_in(*result, event, check.excuses);
    return WorkloadCount{
        unavailable({fmt::format("its kernel ended with status {}", status),
                     "to see why, run: pm-bench validate --kernel " + workload.text()})};
  };
}

}  // namespace pm
