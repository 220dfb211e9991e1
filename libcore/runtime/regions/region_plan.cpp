#include "runtime/regions/region_plan.h"

#include <algorithm>

#include "base/text.h"
#include "process/usage.h"
#include "sources/event_list.h"

namespace pm {
namespace {

// An earlier program under the same pm-stat may have overwritten the plan.
bool is_sound(const ThreadPlan& plan) {
  ThreadPlan before;
  for (const ThreadEntry& entry : plan.entries) {
    const bool follows = !before.entries.empty() && entry.group == before.entries.back().group;
    const bool placed = follows ? entry.group_word == before.entries.back().group_word &&
                                      entry.way == before.entries.back().way &&
                                      entry.word == before.entries.back().word + 1
                                : entry.group == before.groups() &&
                                      entry.group_word == before.words() &&
                                      entry.word - entry.group_word <= 3;
    const bool grouped_counter = follows && entry.way <= ThreadEntry::Way::hardware;
    if (!placed || (grouped_counter && entry.word < entry.group_word + 4) ||
        entry.way > ThreadEntry::Way::waits || entry.account >= account_count) {
      return false;
    }
    before.entries.push_back(entry);
  }
  return true;
}

void publish_monitor(RegionPlan& plan) {
  std::string names;
  for (const std::string& name : plan.counters) names += name + '\0';
  const std::size_t events_bytes = std::span{plan.marker_events}.size_bytes();
  plan.monitor = plan.arena->allocate<MonitorBlock>(events_bytes + names.size());
  if (plan.monitor == nullptr) return;
  plan.monitor->has_socket_events = plan.has_socket_events ? 1 : 0;
  plan.monitor->names_bytes = static_cast<std::uint32_t>(names.size());
  plan.monitor->marker_events = static_cast<std::uint32_t>(plan.marker_events.size());
  std::ranges::copy(plan.marker_events, after<std::uint32_t>(*plan.monitor));
  std::ranges::copy(names, after<char>(*plan.monitor, events_bytes));
  Arena::publish(*plan.monitor);
  plan.arena->head().monitor = plan.arena->id_of(plan.monitor);
}

void find_monitor(RegionPlan& plan) {
  const Arena& arena = *plan.arena;
  const BlockId id = arena.head().monitor;
  if (!arena.holds(id, block_alignment)) return;
  auto& block = reinterpret_cast<MonitorBlock&>(arena.block_at(id));
  const std::size_t names_bytes = block.names_bytes;
  const std::span events{after<std::uint32_t>(block), block.marker_events};
  if (block.head.kind != MonitorBlock::kind ||
      id + sizeof block + events.size_bytes() + names_bytes > arena.bytes().size())
    return;
  plan.monitor = &block;
  plan.has_socket_events = block.has_socket_events != 0;
  plan.marker_events.assign(events.begin(), events.end());
  for (const auto name : split({after<char>(block, events.size_bytes()), names_bytes}, '\0'))
    plan.counters.emplace_back(name);
}

}  // namespace

void publish_region_plan(RegionPlan& plan) {
  const auto& entries = plan.counting.entries;
  auto* block = plan.arena->allocate<PlanBlock>(entries.size() * sizeof(ThreadEntry));
  if (block == nullptr) return;
  block->entries = static_cast<std::uint32_t>(entries.size());
  block->events = static_cast<std::uint32_t>(plan.events);
  block->socket_address = plan.sends_counters ? plan.socket_address : 0;
  plan.arena->head().pid_namespace = plan.pid_namespace;
  plan.arena->head().socket_address = plan.socket_address;
  std::ranges::copy(entries, after<ThreadEntry>(*block));
  Arena::publish(*block);
  publish_monitor(plan);
}

std::optional<RegionPlan> read_region_plan(const Arena& arena) {
  if (!arena.holds(block_alignment, block_alignment)) return std::nullopt;
  auto& block = reinterpret_cast<PlanBlock&>(arena.block_at(block_alignment));
  const std::size_t count = block.entries;
  if (block.head.kind != BlockKind::plan || count > thread_entry_limit ||
      block.events > event_limit * 16 ||
      block_alignment + sizeof block + count * sizeof(ThreadEntry) > arena.bytes().size()) {
    return std::nullopt;
  }
  const ThreadEntry* entries = after<ThreadEntry>(block);
  const bool sends_counters = block.socket_address != 0;
  RegionPlan plan{
      .arena = &arena,
      .counting = {{entries, entries + count}},
      .events = block.events,
      .socket_address = sends_counters ? block.socket_address : arena.head().socket_address,
      .pid_namespace = arena.head().pid_namespace,
      .sends_counters = sends_counters};
  if (!is_sound(plan.counting)) return std::nullopt;
  find_monitor(plan);
  return plan;
}

}  // namespace pm
