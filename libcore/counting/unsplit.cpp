#include "counting/unsplit.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace pm {
namespace {

// The event that keeps a value from being split.
const Definition& unsplit_event(const Header& header, std::size_t index,
                                const std::set<std::size_t>& split) {
  for (;;) {
    const auto& operands = header.definitions[index].operands;
    // Operands come before their metric, unless a saved result is damaged.
    const auto lacking = std::ranges::find_if(
        operands, [&](std::size_t each) { return each < index && !split.contains(each); });
    if (lacking == operands.end()) return header.definitions[index];
    index = *lacking;
  }
}

std::string why_unsplit(const Definition& event, const DimensionInfo& along) {
  const SourceTraits& source = event.traits();
  if (event.scope == Scope::socket && along.origin == Origin::per_flag &&
      along.dimension != Dimension::socket)
    return "The hardware counts that for whole sockets; try --per socket.";
  if (event.scope > Scope::command) {
    return fmt::format("That is measured for the whole {}; -I shows when it changes.",
                       scope_names.at(static_cast<std::size_t>(event.scope)));
  }
  if (event.simulated) return "The simulator counts whole runs; simulate a shorter command.";
  if (source.is_accounting && along.origin == Origin::per_flag &&
      along.dimension != Dimension::process)
    return "That comes from the accounts of whole processes; try --per process.";
  if (event.kind == Definition::Kind::level) {
    return fmt::format("A level or a peak belongs to no single {}; -I shows when it changes.",
                       along.noun);
  }
  if (source.is_program_defined && along.origin == Origin::per_flag)
    return "A program splits its own counters; give them a scope of workers or codelets.";
  if (source.uses_perf_event && along.origin == Origin::regions)
    return "The regions got no counters for that; measure fewer events at once.";
  return fmt::format("The source of that does not count for each {}; -I shows when it changes.",
                     along.noun);
}

}  // namespace

std::string first_names(std::vector<std::string> names) {
  constexpr std::size_t most = 8;
  constexpr std::size_t kept = 5;
  if (names.size() <= most) return join(names, ", ");
  const std::size_t more = names.size() - kept;
  names.resize(kept);
  return fmt::format("{} and {} more", join(names, ", "), with_thousands(more));
}

Notes notes_on_unsplit(const Header& header, RecordGrid::PartRecords totals,
                       const std::vector<std::size_t>& asked, const std::set<std::size_t>& split,
                       Dimension dimension,
                       const std::function<std::string(const Definition&)>& name_of_value) {
  std::set<std::string> split_groups{""};
  for (const std::size_t index : split) split_groups.insert(header.definitions[index].group);
  std::map<std::string, std::vector<std::string>> by_cause;
  for (const std::size_t index : asked) {
    const Definition& definition = header.definitions[index];
    if (split.contains(index) || definition.beside || totals[index] == nullptr ||
        !totals[index]->value.available())
      continue;
    const std::string name =
        split_groups.contains(definition.group) ? name_of_value(definition) : definition.group;
    auto& names =
        by_cause[why_unsplit(unsplit_event(header, index, split), dimension_info(dimension))];
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  Notes notes;
  for (const auto& [cause, names] : by_cause) {
    notes.emplace_back(fmt::format("Known only in total, not per {}: {}. {}", name_of(dimension),
                                   first_names(names), cause));
  }
  return notes;
}

}  // namespace pm
