// Resolves events as LIKWID writes them: EVENT:COUNTER:OPTION.
#pragma once

#include <optional>
#include <string>

#include "metrics/groups/group.h"
#include "metrics/likwid/spellings.h"
#include "sources/catalog.h"

namespace pm {

struct LikwidEvent {
  Event event;
  // The machine has boxes of that kind, but not this one. The event has a problem then.
  bool box_is_absent = false;
  // For a box: its PMUs, and how many of their kind the machine has.
  std::vector<const Pmu*> units;
  std::size_t units_of_kind = 0;
  // If not empty, LIKWID reports the event as a share of this other one, as it does for top-down.
  std::string share_of;
};

// Nothing if the event is unknown. Throws UsageError for an option that it cannot take.
std::optional<LikwidEvent> resolve_likwid_counter(const GroupCounter& counter,
                                                  const LikwidSpellings& spellings,
                                                  Catalog& catalog);

// "L1D_REPLACEMENT:PMC0:EDGEDETECT"
std::string likwid_event_name(const GroupCounter& counter);

// Whether a name has a counter such as PMC0 or MBOX0C1 after its first colon.
bool names_likwid_counter(const std::string& name);
// Such a name, or one of LIKWID's spellings with perf's modifiers. None if it is unknown.
Events resolve_likwid_name(const std::string& name, Catalog& catalog);

}  // namespace pm
