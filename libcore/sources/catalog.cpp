#include "sources/catalog.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "os/descriptors.h"
#include "sources/app/source.h"
#include "sources/cgroup/source.h"
#include "sources/gpu/source.h"
#include "sources/pcp/source.h"
#include "sources/perf/source.h"
#include "sources/proc/source.h"
#include "sources/sim/source.h"
#include "sources/sys/source.h"

namespace pm {

Catalog::Catalog(Machine& machine) : machine_{machine} {
  // perf comes last: its lookup of an unknown name is the slowest, and its counters may use up all
  // file descriptors.
  sources_.push_back(make_proc_source());
  sources_.push_back(make_cgroup_source(machine.root()));
  sources_.push_back(make_sys_source(machine.root()));
  sources_.push_back(make_app_source());
  sources_.push_back(make_gpu_source(machine.root()));
  sources_.push_back(make_pcp_source());
  sources_.push_back(make_sim_source());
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

// Gives the event that it replaces.
Event Catalog::fall_back(Event& event) {
  Event fallback = resolve(event.fallback).front();
  fallback.name = event.name;
  fallback.canonical = event.canonical;
  fallback.is_fallback = true;
  fallback.pass = event.pass;
  fallback.by_default = event.by_default;
  return std::exchange(event, std::move(fallback));
}

Meters Catalog::open(Events& events, std::vector<std::size_t> selected, const Target& target,
                     Notes& notes) {
  const auto falls_to_accounting = [&](const Event& event) {
    return source_traits::of_prefix(event.fallback).is_accounting;
  };
  for (const std::size_t index : selected) {
    if (target.counts_by_task() && falls_to_accounting(events[index])) fall_back(events[index]);
  }
  // Process accounting is opened last, with the fallbacks, so that it looks at each task once.
  std::vector<std::size_t> later;
  std::erase_if(selected, [&](std::size_t index) {
    if (events[index].source->is_accounting) later.push_back(index);
    return events[index].source->is_accounting;
  });
  Meters meters;
  {
    const auto for_accounting = reserve_descriptors(target.has_event_loop ? 2 : 0);
    open_selected(events, selected, target, meters);
  }

  std::erase_if(selected, [&](std::size_t index) {
    const Event& event = events[index];
    // Accounting knows commands, processes and cgroups, but not CPUs.
    return !event.problem || event.fallback.empty() ||
           (target.kind == TargetKind::cpus && falls_to_accounting(event));
  });
  Events originals;
  for (const std::size_t index : selected) originals.push_back(fall_back(events[index]));
  later.insert(later.end(), selected.begin(), selected.end());
  open_selected(events, later, target, meters);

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

bool Catalog::can_count(const std::string& name, const Target& target) {
  Events events = resolve(name);
  if (events.size() != 1 || events[0].source != &source_traits::cgroup) return true;
  Meters unused;
  open_selected(events, {0}, target, unused);
  return !events[0].problem;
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
