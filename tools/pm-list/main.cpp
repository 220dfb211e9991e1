// pm-list: shows what can be counted here, and what stands in the way.
#include "base/text.h"
#include "common/command_line.h"
#include "common/name_completion.h"
#include "common/pcp_flag.h"
#include "common/run_tool.h"
#include "metrics/groups/library.h"
#include "pm/error.h"
#include "report/listings/listing.h"

namespace pm {
namespace {

constexpr const char* list_examples =
    R"(  pm-list events                       what can be counted here
  pm-list events 'syscalls:*write*'    by pattern
  pm-list events --all cache           with those that cannot, and why
  pm-list groups TMA                   a group's formulas, and how to read it
  pm-list encode flops.dp --cpu zen5   the raw events behind a name, on another CPU
  pm-list counters -- ./app            the counters that a program registers
  pm-list doctor                       what limits counting, and the fixes
)";

int list_main(std::vector<std::string> arguments) {
  CommandLine line{
      {.name = "pm-list",
       .summary = "Shows what can be counted on this machine, and what stands in the way.",
       .usage = "[COMMAND] [OPTIONS]",
       .examples = list_examples}};
  std::optional<std::string> pattern;
  std::optional<std::string> group;
  std::optional<std::string> cpu;
  std::vector<std::string> names;
  std::vector<std::string> command;
  bool all = false;

  Flags flags = line.flags();
  flags.subcommand("events", "The events that count here; the default")
      .positional("PATTERN", "Part of a name, or a pattern with * and ?", pattern);
  Flags groups = flags.subcommand("groups", "The groups of metrics, and which of them work here");
  groups.positional("GROUP", "Show this group, by name or file, in full", group);
  const Flags sources = flags.subcommand("sources", "The event sources, and their state");
  Flags counters =
      flags.subcommand("counters", "The application counters of a program, which it runs");
  counters.positionals("COMMAND", "The program and its arguments, after --", command);
  Flags encode = flags.subcommand("encode", "The kernel events behind names");
  encode.positionals("EVENTS", "Events, quantities or PAPI presets", names);
  const Flags doctor =
      flags.subcommand("doctor", "What limits counting here, and the commands that fix it");
  flags.flag("--all", "Also list the events that cannot be counted, with the reasons", all);
  flags.option("--cpu", "CPU",
               "Answer for this microarchitecture, such as zen4, and not for this machine", cpu);
  define_pcp_host(flags);
  NameCompletion completion{flags};
  // The program's own flags must not be taken for ours.
  const auto dashes = std::ranges::find(arguments, "--");
  std::vector<std::string> after_dashes;
  if (dashes != arguments.end() &&
      std::any_of(arguments.begin(), dashes,
                  [](const std::string& word) { return equal_ignoring_case(word, "counters"); })) {
    after_dashes.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  if (!line.parse(std::move(arguments)) || completion.answer()) return 0;
  command.insert(command.end(), after_dashes.begin(), after_dashes.end());
  if (cpu && doctor.chosen())
    throw UsageError{"doctor examines only this machine", "leave --cpu out"};
  if (encode.chosen() && names.empty())
    throw UsageError{"encode needs a name", "as in: pm-list encode cycles flops"};

  const Sysroot root = Sysroot::from_environment();
  Machine machine = cpu ? Machine{root, *cpu} : Machine{root};
  Inventory inventory{machine};
  Output output{line.output_path(), STDOUT_FILENO};
  const auto write = [&](const Listing& listing) { write_listing(listing, line.format(), output); };
  if (groups.chosen()) {
    write(group_listing(group ? std::vector{inventory.group(*group)} : inventory.groups(),
                        group.has_value()));
  } else if (sources.chosen()) {
    write(source_listing(inventory.sources()));
  } else if (counters.chosen()) {
    write(counter_listing(list_counters(command)));
  } else if (encode.chosen()) {
    write(encoding_listing(inventory.encode(names)));
  } else if (doctor.chosen()) {
    write(doctor_listing(examine_machine(machine)));
  } else {
    write(event_listing(inventory.events(std::string{trim(pattern.value_or(""))}, all), !pattern));
  }
  return 0;
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) { return pm::run_tool("pm-list", pm::list_main, argc, argv); }
