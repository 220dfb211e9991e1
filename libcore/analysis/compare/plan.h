// What pm-bench compare is asked to run, and the variants that follow from it.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/compare/parameter.h"

namespace pm {

// Its texts are as typed, with their placeholders.
struct ComparisonPlan {
  std::vector<std::string> commands;
  // Of each variant. Without `runs`, warm-up runs choose the number.
  std::optional<std::size_t> runs;
  std::optional<std::size_t> warmup;
  std::uint64_t seed = 0;

  std::vector<Parameter> parameters;
  // For the first commands.
  std::vector<std::string> labels;
  std::optional<std::string> setup;
  // One for all commands, or one for each.
  std::vector<std::string> prepare;
  std::optional<std::string> cleanup;
  std::optional<std::string> pin;
  // Names that are wanted even where a report would leave them out.
  std::vector<std::string> needed_names;

  [[nodiscard]] bool is_sweep() const { return !parameters.empty(); }
};

// One command with one value of each parameter, which its texts have in place.
struct Variant {
  // Into the plan's commands.
  std::size_t of_command = 0;
  std::vector<std::string> values;
  std::string command;
  std::string label;
  // Empty for none.
  std::string setup;
  std::string prepare;
  std::string cleanup;
  std::optional<std::string> pin;
  // The variant that it is compared with: the first command with the same values, or if there is
  // only one command, the first of all.
  std::size_t first = 0;
};

// By the first parameter, then by the others, then by command. Throws UsageError.
std::vector<Variant> variants_of(const ComparisonPlan& plan);

}  // namespace pm
