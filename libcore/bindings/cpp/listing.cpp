// pm/listing.h, over the Inventory that pm-list uses.
#include "pm/listing.h"

#include "counting/inventory.h"
#include "os/library_lock.h"

namespace pm {
namespace {

Availability availability_of(const std::optional<Problem>& problem) {
  return problem ? Availability{false, problem->text(), problem->remedy} : Availability{};
}

}  // namespace

ListedEvents list_events(std::string_view pattern, bool all) {
  const LibraryLock lock;
  Machine machine{Sysroot::from_environment()};
  const EventInventory found = Inventory{machine}.events(std::string{pattern}, all);
  ListedEvents listed{.notes = texts_of(found.notes)};
  for (const auto& [info, source, problem, user_only, computed_from] : found.events) {
    listed.events.push_back({availability_of(problem), info.name, info.aliases,
                             std::string{source->name}, info.description, info.unit, user_only,
                             computed_from});
  }
  return listed;
}

std::vector<ListedGroup> list_groups() {
  const LibraryLock lock;
  Machine machine{Sysroot::from_environment()};
  std::vector<ListedGroup> groups;
  for (const GroupReport& report : Inventory{machine}.groups()) {
    ListedGroup listed{availability_of(report.problem), report.group.name, report.group.summary,
                       report.group.description};
    for (const Event& event : report.selection.events) listed.events.push_back(event.name);
    for (const auto& [metric, problem] : report.metrics) {
      listed.metrics.push_back(
          {availability_of(problem), metric.name, metric.unit, metric.formula.text(), metric.help});
    }
    groups.push_back(std::move(listed));
  }
  return groups;
}

std::vector<ListedSource> list_sources() {
  const LibraryLock lock;
  Machine machine{Sysroot::from_environment()};
  std::vector<ListedSource> sources;
  for (const SourceEntry& entry : Inventory{machine}.sources()) {
    sources.push_back({availability_of(entry.problem), std::string{entry.source->name},
                       entry.description, entry.known, entry.available});
    sources.back().available = entry.is_usable();
  }
  return sources;
}

}  // namespace pm
