// What can be counted on this machine, as pm-list shows it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pm/error.h"

#pragma GCC visibility push(default)
namespace pm {

// Whether this user can count something here, which pm finds by opening it.
struct Availability {
  bool available = true;
  // The cause, followed by any remedy. Empty if nothing stands in the way.
  std::string reason;
  // The remedy alone. Empty if nothing helps.
  std::string remedy;
};

struct ListedEvent : Availability {
  std::string name;
  std::vector<std::string> aliases;
  // The name of a ListedSource.
  std::string source;
  std::string description;
  // A base unit, or empty for a count.
  std::string unit;
  // Whether the kernel's part would be left out.
  bool user_only = false;
  // For a quantity: the events of its formula on this CPU.
  std::vector<std::string> computed_from;
};

struct ListedEvents {
  std::vector<ListedEvent> events;
  // What could not be listed, and why.
  std::vector<std::string> notes;
};

struct ListedMetric : Availability {
  std::string name;
  std::string unit;
  std::string formula;
  std::string help;
};

// A shipped group is available if its first metric is, and any other if one of its metrics is.
struct ListedGroup : Availability {
  std::string name;
  std::string summary;
  std::string description;
  // As they would be counted. NAME#2 is a second counter for the same event.
  std::vector<std::string> events;
  std::vector<ListedMetric> metrics;
};

// If only some of its events count, it is available, and `reason` is the commonest of the others'.
struct ListedSource : Availability {
  std::string name;
  std::string description;
  std::size_t known_events = 0;
  std::size_t available_events = 0;
};

// `pattern` is part of a name, or has * and ?. `all` adds the events that cannot be counted here.
// Only a pattern that starts with pcp:: connects to a server.
ListedEvents list_events(std::string_view pattern = {}, bool all = false);
std::vector<ListedGroup> list_groups();
std::vector<ListedSource> list_sources();

}  // namespace pm
#pragma GCC visibility pop
