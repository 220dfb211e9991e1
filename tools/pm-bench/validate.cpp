// pm-bench validate: whether this machine's counters tell the truth.
#include <memory>

#include "pm-bench/subcommand.h"
#include "pm/error.h"
#include "report/listings/kernels.h"
#include "report/text/kernel_progress.h"
#include "sources/cpu_amendment.h"

namespace pm {
namespace {

struct ValidateFlags {
  std::vector<std::string> patterns;
  std::optional<std::string> pin;
  std::optional<std::string> kernel;
};

Validation validate_with_progress(const ValidateFlags& given) {
  Machine machine{Sysroot::from_environment()};
  KernelProgressLine progress;
  KernelSite site = find_site(machine, given.pin);
  if (const auto path = find_cpu_amendment(machine.model().name()); !path.empty())
    site.notes.emplace_back("The definitions of this CPU's quantities are amended by " + path +
                            ".");
  return validate(site, given.patterns,
                  command_counter(machine, {"/proc/self/exe", "validate", "--kernel"}),
                  [&](double share, const std::string& next) { progress.show(share, next); });
}

int run_validate(const ValidateFlags& given, const CommandLine& line) {
  if (given.kernel) {
    if (given.pin || !given.patterns.empty()) {
      throw UsageError{"--kernel only runs a kernel, and takes neither checks nor --pin",
                       "pin it with the tool that measures it"};
    }
    run_workload(parse_workload(*given.kernel));
    return 0;
  }
  Output output{line.output_path(), STDOUT_FILENO};
  const Validation validation = validate_with_progress(given);
  write_listing(validation_listing(validation), line.format(), output);
  return validation.count(CheckResult::Verdict::fail) > 0 ? 1 : 0;
}

}  // namespace

Subcommand define_validate(Flags tool) {
  const auto given = std::make_shared<ValidateFlags>();
  Flags flags = tool.subcommand("validate", "Check the counters on kernels with known answers");
  flags.positionals("CHECK", "Only these checks, by name or with * and ?", given->patterns);
  flags.option("--pin", "CPUS", "Check on one CPU of each kind among these", given->pin);
  flags.option("--kernel", "KERNEL", "Only run NAME,TURNS[,BYTES], for another tool to measure",
               given->kernel);
  return {flags, [given](const CommandLine& line) { return run_validate(*given, line); }};
}

}  // namespace pm
