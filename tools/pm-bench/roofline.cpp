// pm-bench roofline: the machine's peak arithmetic and bandwidths.
#include <memory>

#include "pm-bench/subcommand.h"
#include "report/listings/kernels.h"
#include "report/text/kernel_progress.h"

namespace pm {
namespace {

struct RooflineFlags {
  std::optional<std::string> pin;
  std::optional<std::string> vectors;
  std::optional<std::string> duration;
};

Roofline roofline_with_progress(const RooflineFlags& given) {
  RooflineOptions options{.vectors = given.vectors.value_or("")};
  if (given.duration)
    options.duration = parse_duration("--duration", *given.duration, std::chrono::seconds{1});
  Machine machine{Sysroot::from_environment()};
  KernelProgressLine progress;
  return measure_roofline(
      find_site(machine, given.pin), options,
      [&](double share, const std::string& next) { progress.show(share, next); });
}

}  // namespace

Subcommand define_roofline(Flags tool) {
  const auto given = std::make_shared<RooflineFlags>();
  Flags flags = tool.subcommand("roofline", "Measure peak FLOP/s and bandwidths");
  flags.option("--pin", "CPUS", "Use these CPUs; the default is all that are allowed", given->pin);
  flags.option("--vectors", "SET", "Use sse2, avx, avx2, avx512, neon or sve, not the widest",
               given->vectors);
  flags.option("--duration", "TIME", "Sample for at most about this long; the default is 10s",
               given->duration);
  return {flags, [given](const CommandLine& line) {
            Output output{line.output_path(), STDOUT_FILENO};
            const Roofline roofline = roofline_with_progress(*given);
            write_listing(roofline_listing(roofline), line.format(), output);
            return 0;
          }};
}

}  // namespace pm
