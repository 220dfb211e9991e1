#include "stat/program_counters.h"

#include "base/text.h"
#include "process/workload.h"
#include "runtime/counters/registry.h"
#include "stat/regions/program_link.h"

namespace pm {
namespace {

int run_with_link(const std::vector<std::string>& command, const ProgramLink& link) {
  ToolState tool;
  Workload workload{tool,
                    {.command = command, .variables = {link.variable()}, .streams = output_aside}};
  workload.start();
  workload.wait();
  return workload.exit_code();
}

}  // namespace

ProgramCounters list_counters(const std::vector<std::string>& command) {
  ProgramCounters found;
  if (command.empty()) {
    const LibraryLock lock;
    for (const int id : counters_of_scope(CounterScope::global))
      found.counters.push_back(counter_with_id(id));
    found.notes.emplace_back(
        "These are the library's own. For a program's: pm-list counters -- PROGRAM");
    return found;
  }
  const ProgramLink link;
  if (link.arena() == nullptr)
    throw Error{"cannot make System V shared memory for the program", "see ipcs -l for the limits"};
  if (const int exit_code = run_with_link(command, link); exit_code != 0)
    found.notes.emplace_back(fmt::format(
        "The program ended with exit code {}, perhaps before it had registered all.", exit_code));

  CounterReader reader{*link.arena()};
  reader.update();
  if (const Problem* problem = reader.problem()) throw Error{problem->cause, problem->remedy};
  if (link.arena()->head().misunderstood != 0)
    throw Error{"the program has another version of pm's library", "link it again with this one"};
  for (const ArenaCounter* counter : reader.counters())
    found.counters.push_back(counter->description);
  if (found.counters.empty()) found.notes.emplace_back("The program registered no counter.");
  return found;
}

}  // namespace pm
