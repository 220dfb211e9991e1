// Turns a name in perf's or libpfm4's syntax into encodings. It opens no counter.
#pragma once

#include <optional>
#include <string>

#include "sources/machine.h"
#include "sources/perf/names/terms.h"
#include "sources/perf/names/tracefs.h"
#include "sources/source.h"

namespace pm {

class PerfResolver {
 public:
  explicit PerfResolver(Machine& machine) : machine_{machine}, pmus_{machine.pmus()} {}

  // As Source::resolve and Source::list.
  Events resolve(const std::string& name);
  EventListing list(bool everything);

  PmuCatalog& pmus() { return pmus_; }
  const Tracefs& tracefs();

 private:
  Events resolve_slashed(std::string_view name, std::size_t slash);
  Event resolve_on_pmus(const std::vector<const Pmu*>& targets, const std::vector<Term>& terms);
  Events resolve_plain(std::string_view name);
  Events resolve_tracepoints(const std::vector<std::string_view>& parts,
                             std::string_view modifiers);
  void list_sysfs_events(std::vector<EventInfo>& listed);

  Machine& machine_;
  PmuCatalog& pmus_;
  std::optional<Tracefs> tracefs_;
};

}  // namespace pm
