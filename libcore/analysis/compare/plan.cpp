#include "analysis/compare/plan.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "pm/error.h"

namespace pm {
namespace {

void check_commands(const ComparisonPlan& plan) {
  const char* remedy = "give each command in quotes, as in pm-bench compare './old in' './new in'";
  const std::size_t count = plan.commands.size();
  if (count < (plan.is_sweep() ? 1 : 2))
    throw UsageError{"compare needs two or more commands, or one with --param", remedy};
  for (const auto& command : plan.commands) {
    if (trim(command).empty()) throw UsageError{"one of the commands is empty", remedy};
  }
  const auto refuse_count = [count](const char* flag, std::size_t given, const char* wanted) {
    throw UsageError{
        fmt::format("{} is given {} times, for {}", flag, given, count_with_noun(count, "command")),
        wanted};
  };
  if (plan.labels.size() > count)
    refuse_count("--name", plan.labels.size(), "give it once for each command");
  if (plan.prepare.size() > 1 && plan.prepare.size() != count)
    refuse_count("--prepare", plan.prepare.size(), "give it once, or once for each command");
}

void check_parameters(const ComparisonPlan& plan) {
  const std::string texts = join({join(plan.commands, " "), join(plan.prepare, " "),
                                  plan.setup.value_or(""), plan.cleanup.value_or("")},
                                 " ");
  std::size_t count = plan.commands.size();
  for (const Parameter& parameter : plan.parameters) {
    if (std::ranges::count(plan.parameters, parameter.name, &Parameter::name) > 1) {
      throw UsageError{fmt::format("--param {} is given twice", parameter.name),
                       "list all its values in one, between commas"};
    }
    if (with_parameters(texts, {&parameter, 1}, std::vector<std::string>(1), Syntax::shell) ==
            texts &&
        !contains(plan.pin.value_or(""), parameter.placeholder())) {
      throw UsageError{
          fmt::format("no command or hook uses --param {}", parameter.name),
          fmt::format("write {} where its value goes, in that letter case and without $",
                      parameter.placeholder())};
    }
    count = std::min(count * parameter.values.size(), variant_limit + 1);
  }
  if (count > variant_limit) {
    throw UsageError{
        fmt::format("the commands and values make over {} combinations", variant_limit),
        "give fewer values, or split the sweep"};
  }
}

Variant variant_with(const ComparisonPlan& plan, std::size_t command,
                     const std::vector<std::string>& values) {
  const auto filled = [&](const std::string& text, Syntax syntax = Syntax::shell) {
    return with_parameters(text, plan.parameters, values, syntax);
  };
  Variant variant{command, values, filled(plan.commands[command])};
  variant.label =
      command < plan.labels.size() ? filled(plan.labels[command], Syntax::plain) : variant.command;
  variant.setup = filled(plan.setup.value_or(""));
  variant.cleanup = filled(plan.cleanup.value_or(""));
  if (!plan.prepare.empty()) variant.prepare = filled(plan.prepare[command % plan.prepare.size()]);
  if (plan.pin) variant.pin = filled(*plan.pin, Syntax::plain);
  return variant;
}

}  // namespace

std::vector<Variant> variants_of(const ComparisonPlan& plan) {
  check_commands(plan);
  check_parameters(plan);
  std::vector<std::vector<std::string>> combinations(1);
  for (const Parameter& parameter : plan.parameters) {
    for (const auto& earlier : std::exchange(combinations, {})) {
      for (const std::string& value : parameter.values)
        combinations.emplace_back(earlier).push_back(value);
    }
  }
  std::vector<Variant> variants;
  for (const auto& values : combinations) {
    const std::size_t first = plan.commands.size() == 1 ? 0 : variants.size();
    for (std::size_t command = 0; command < plan.commands.size(); ++command)
      variants.emplace_back(variant_with(plan, command, values)).first = first;
  }
  return variants;
}

}  // namespace pm
