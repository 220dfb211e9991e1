#include "counting/tally_table.h"

#include <algorithm>

#include "base/immortal.h"
#include "model/wording.h"

namespace pm {
namespace {

// Null without a topology, and for a CPU that was offline when that was loaded.
const HardwareThread* hardware_thread_of(int cpu, const Topology* topology) {
  if (topology == nullptr) return nullptr;
  const auto thread = std::ranges::lower_bound(topology->threads, cpu, {}, &HardwareThread::cpu);
  return thread == topology->threads.end() || thread->cpu != cpu ? nullptr : &*thread;
}

// Its labels let a report lay out the machine, wherever the result is read.
Part cpu_part(int cpu, const HardwareThread* thread) {
  Part part{Dimension::cpu, cpu};
  if (thread == nullptr) return part;
  part.socket = thread->socket;
  part.core = thread->core;
  if (thread->node != no_node) part.node = thread->node;
  return part;
}

Part process_part(const Thread& thread) {
  if (thread.pid == 0) return {.dimension = Dimension::process, .name = wording::several_processes};
  Part part{.dimension = Dimension::process,
            .id = thread.pid,
            .generation = thread.generation,
            .name = thread.name};
  if (const auto& labels = thread.process) {
    part.parent = labels->parent;
    part.started_s = labels->started_s;
    part.name = labels->command;
  }
  return part;
}

std::optional<Part> part_of(const Place& place, Scope scope, Dimension split,
                            const Topology* topology) {
  if (place.app_split != Dimension::none) {
    return Part{.dimension = place.app_split,
                .id = place.app_index,
                .name = place.app_name == nullptr ? "" : *place.app_name,
                .pci_address = place.pci_address == nullptr ? "" : *place.pci_address};
  }
  if (split == Dimension::none) return std::nullopt;
  if (split == Dimension::thread) {
    if (!place.thread) return std::nullopt;
    Part part{.dimension = Dimension::thread, .name = place.thread->name};
    if (place.thread->id != 0) part.id = place.thread->id;
    if (place.thread->pid != 0) part.pid = place.thread->pid;
    return part;
  }
  if (split == Dimension::process)
    return place.thread ? std::optional{process_part(*place.thread)} : std::nullopt;
  if (!dimension_info(split).is_hardware) return std::nullopt;
  // A socket's value cannot be given to one of its CPUs, so it stays with the socket.
  if (place.socket) return Part{Dimension::socket, place.socket};
  if (!place.cpu) return std::nullopt;
  const HardwareThread* thread = hardware_thread_of(*place.cpu, topology);
  if (split == Dimension::cpu && scope != Scope::socket) return cpu_part(*place.cpu, thread);
  if (thread == nullptr) return std::nullopt;
  if (split == Dimension::socket || scope == Scope::socket)
    return Part{Dimension::socket, thread->socket};
  if (split == Dimension::core)
    return Part{.dimension = Dimension::core, .id = thread->core, .socket = thread->socket};
  return Part{Dimension::node, thread->node};
}

}  // namespace

Partition partition_by(Dimension split, const Topology* topology) {
  return [=](const Place& place, Scope scope) { return part_of(place, scope, split, topology); };
}

TallyTable::TallyTable(std::size_t events) : events_{events} { row({}); }

TallyTable::Key TallyTable::key_for(const Part& part) {
  return {part.dimension, static_cast<unsigned>(part.id.value_or(-1)), part.generation};
}

const Tally& TallyTable::tally(std::size_t event, const Part& part) const {
  static const Tally& none = immortal(Tally{});
  const auto found = rows_.find(key_for(part));
  if (found == rows_.end()) return none;
  const auto& tally = found->second.tallies[event];
  return tally ? *tally : none;
}

void TallyTable::clear() {
  rows_.erase(std::next(rows_.begin()), rows_.end());
  std::ranges::fill(rows_.begin()->second.tallies, std::nullopt);
}

TallyTable::Row& TallyTable::row(Part part) {
  Row& found = rows_[key_for(part)];
  // Only process accounting knows the labels of a process.
  if (part.started_s || !found.part.started_s) found.part = std::move(part);
  found.tallies.resize(events_);
  return found;
}

void TallyTable::add(const Observations& observations, const Events& events,
                     const Partition& partition) {
  Row& total = rows_.begin()->second;
  for (const Observation& observation : observations) {
    const std::size_t event = observation.event;
    // The total of workers, codelets and devices has an observation of its own.
    if (observation.place.app_split == Dimension::none && !observation.is_only_part)
      present(total.tallies[event]).add(observation, false);
    if (auto part = partition(observation.place, events[event].scope))
      present(row(std::move(*part)).tallies[event]).add(observation, true);
  }
}

void TallyTable::append(const Row& later, const Events& events, Duration length) {
  Row& own = row(later.part);
  for (std::size_t event = 0; event < events_; ++event) {
    const auto& tally = later.tallies[event];
    // A counter that the program has yet to register leaves no gap in its total.
    if (!tally || (tally->has_problem() && events[event].source->is_program_defined)) continue;
    present(own.tallies[event]).append(*tally, events[event].aggregate, length);
  }
}

void TallyTable::append(const TallyTable& later, const Events& events, Duration length) {
  for (const auto& entry : later.rows_) append(entry.second, events, length);
}

void TallyTable::append(TallyTable&& later, const Events& events, Duration length) {
  while (!later.rows_.empty())
    append(later.rows_.extract(later.rows_.begin()).mapped(), events, length);
  later.row({});
}

void TallyTable::keep_threads_of(const TallyTable& latest) {
  std::erase_if(rows_, [&](const auto& entry) {
    return dimension_info(entry.second.part).follows_threads() &&
           !latest.rows_.contains(entry.first);
  });
}

void TallyTable::replace(const TallyTable& whole) {
  const auto& replaced = whole.rows_.begin()->second.tallies;
  for (const auto& entry : whole.rows_) row(entry.second.part);
  for (auto& [key, own] : rows_) {
    const auto source = whole.rows_.find(key);
    for (std::size_t event = 0; event < events_; ++event) {
      if (!replaced[event]) continue;
      own.tallies[event] =
          source == whole.rows_.end() ? std::nullopt : source->second.tallies[event];
    }
  }
  std::erase_if(rows_, [](const auto& entry) {
    return entry.second.part.dimension != Dimension::none &&
           std::ranges::none_of(entry.second.tallies,
                                [](const auto& tally) { return tally.has_value(); });
  });
}

}  // namespace pm
