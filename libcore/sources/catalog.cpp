#include "sources/catalog.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "sources/app/source.h"
#include "sources/gpu/source.h"
#include "sources/pcp/source.h"
#include "sources/perf/source.h"
#include "sources/proc/source.h"
#include "sources/sys/source.h"

namespace pm {

Catalog::Catalog(Machine& machine) : machine_{machine} {
  // perf comes last: its lookup of an unknown name is the slowest, and its counters may use up all
  // file descriptors.
  sources_.push_back(make_proc_source());
  sources_.push_back(make_sys_source(machine.root()));
  sources_.push_back(make_app_source());
  sources_.push_back(make_gpu_source(machine.root()));
  sources_.push_back(make_pcp_source());
  sources_.push_back(make_perf_source(machine));
}

Events Catalog::resolve(const std::string& name) {
  for (const auto& source : sources_) {
    Events events = source->resolve(name);
    for (Event& event : events) event.source = &source->traits();
    if (!events.empty()) return events;
  }
  return {};
}

void Catalog::open_selected(Events& events, const std::vector<std::size_t>& selected,
                            const Target& target, Meters& meters) {
  for (const auto& source : sources_) {
    std::vector<std::size_t> own;
    std::ranges::copy_if(selected, std::back_inserter(own), [&](std::size_t index) {
      return events[index].source == &source->traits() && !events[index].problem;
    });
    if (own.empty()) continue;
    auto meter = source->open(events, own, target);
    if (meter) (source->traits().is_slow ? meters.slow : meters.quick).push_back(std::move(meter));
  }
}

Meters Catalog::open(Events& events, std::vector<std::size_t> selected, const Target& target,
                     Notes& notes) {
  Meters meters;
  open_selected(events, selected, target, meters);

  std::erase_if(selected, [&](std::size_t index) {
    const Event& event = events[index];
    // Accounting knows commands, processes and cgroups, but not CPUs.
    return !event.problem || event.fallback.empty() ||
           (target.kind == TargetKind::cpus &&
            source_traits::of_prefix(event.fallback).is_accounting);
  });
  if (selected.empty()) return meters;
  Events originals;
  for (const std::size_t index : selected) {
    Event fallback = resolve(events[index].fallback).front();
    fallback.name = events[index].name;
    fallback.canonical = events[index].canonical;
    fallback.is_fallback = true;
    fallback.pass = events[index].pass;
    fallback.by_default = events[index].by_default;
    originals.push_back(std::exchange(events[index], std::move(fallback)));
  }
  open_selected(events, selected, target, meters);

  std::map<std::string, std::vector<std::string>> names_by_cause;
  for (std::size_t i = 0; i < selected.size(); ++i) {
    Event& event = events[selected[i]];
    if (event.problem) {
      event = std::move(originals[i]);
    } else if (event.source->is_accounting) {
      names_by_cause[originals[i].problem->text()].push_back(event.name);
    }
  }
  for (const auto& [cause, replaced] : names_by_cause) {
    // An unavailable event with the same cause already explains it.
    const bool explained = std::ranges::any_of(events, [&text = cause](const Event& event) {
      return event.problem && event.problem->text() == text;
    });
    notes.emplace_back(fmt::format("From the kernel's process accounting: {}.{}",
                                   join(replaced, ", "),
                                   explained ? "" : " Not from perf_event: " + cause));
  }
  return meters;
}

std::vector<std::string> Catalog::names(bool everything) {
  std::vector<std::string> all;
  for (const auto& source : sources_) {
    for (EventInfo& info : source->list(everything).events) {
      all.push_back(std::move(info.name));
      all.insert(all.end(), info.aliases.begin(), info.aliases.end());
    }
  }
  return all;
}

}  // namespace pm
