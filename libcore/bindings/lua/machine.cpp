// The topology, the lists of events and groups, and the clock, for Lua.
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>

#include "data.h"
#include "parts.h"
#include "pm/listing.h"
#include "pm/topology.h"

namespace pm::lua {
namespace {

LuaRecord lua_thread_record(const HardwareThread& thread) {
  return {{"cpu", thread.cpu},
          {"core", thread.core},
          {"socket", thread.socket},
          {"die", thread.die},
          {"node", thread.node == no_node ? LuaData{} : thread.node},
          {"kind", nil_if_empty(core_kind_name(thread.kind))},
          {"allowed", thread.allowed}};
}

LuaRecord lua_cache_record(const Cache& cache) {
  return {{"name", cache.name()},
          {"level", cache.level},
          {"type", cache_type_name(cache.type)},
          {"size", cache.size_bytes},
          {"line", cache.line_bytes},
          {"ways", cache.ways},
          {"cpus", lua_list_of(cache.cpus)}};
}

LuaRecord lua_node_record(const MemoryNode& node) {
  return {{"node", node.node},
          {"memory", node.memory_bytes},
          {"kind", nil_if_empty(node.kind)},
          {"allowed", node.allowed},
          {"cpus", lua_list_of(node.cpus)},
          {"near_cpus", lua_list_of(node.near_cpus)},
          {"distances", lua_list_of(node.distances)}};
}

LuaRecord lua_domain_record(const CpuDomain& domain) {
  return {{"name", domain.name}, {"cores", domain.core_count}, {"cpus", lua_list_of(domain.cpus)}};
}

LuaData lua_topology(const LuaArguments& /*arguments*/) {
  const Topology topology = load_topology();
  return LuaRecord{
      {"cpu", LuaRecord{{"name", nil_if_empty(topology.cpu.name)},
                        {"vendor", nil_if_empty(topology.cpu.vendor)},
                        {"microarchitecture", nil_if_empty(topology.cpu.microarchitecture)},
                        {"features", lua_list_of(topology.cpu.features)}}},
      {"counts", LuaRecord{{"sockets", topology.socket_count()},
                           {"nodes", topology.nodes.size()},
                           {"cores", topology.core_count()},
                           {"threads", topology.threads.size()}}},
      {"threads", lua_list_of(topology.threads, lua_thread_record)},
      {"caches", lua_list_of(topology.caches, lua_cache_record)},
      {"nodes", lua_list_of(topology.nodes, lua_node_record)},
      {"domains", lua_list_of(topology.domains(), lua_domain_record)}};
}

LuaData lua_cpus(const LuaArguments& arguments) {
  return lua_list_of(select_cpus(arguments.text(1)));
}

LuaData lua_pin(const LuaArguments& arguments) {
  pin_thread(arguments.text(1));
  return true;
}

LuaRecord lua_event_record(const ListedEvent& event) {
  return {
      {"name", event.name}, {"source", event.source},       {"description", event.description},
      {"unit", event.unit}, {"available", event.available}, {"reason", nil_if_empty(event.reason)}};
}

// (pattern, whether to list those that cannot be counted)
LuaData lua_events(const LuaArguments& arguments) {
  const ListedEvents found = list_events(arguments.text(1), arguments.truth(2));
  return LuaRecord{{"events", lua_list_of(found.events, lua_event_record)},
                   {"notes", lua_list_of(found.notes)}};
}

LuaRecord lua_metric_record(const ListedMetric& metric) {
  return {{"name", metric.name},           {"formula", metric.formula},
          {"unit", metric.unit},           {"help", metric.help},
          {"available", metric.available}, {"reason", nil_if_empty(metric.reason)}};
}

LuaRecord lua_group_record(const ListedGroup& group) {
  return {{"name", group.name},
          {"summary", group.summary},
          {"description", group.description},
          {"events", lua_list_of(group.events)},
          {"metrics", lua_list_of(group.metrics, lua_metric_record)},
          {"available", group.available},
          {"reason", nil_if_empty(group.reason)}};
}

LuaData lua_groups(const LuaArguments& /*arguments*/) {
  return lua_list_of(list_groups(), lua_group_record);
}

LuaData lua_nominal_hz(const LuaArguments& /*arguments*/) { return nominal_clock_hz(); }

LuaData lua_now_ns(const LuaArguments& /*arguments*/) {
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

LuaData lua_sleep_us(const LuaArguments& arguments) {
  std::this_thread::sleep_for(std::chrono::microseconds{arguments.integer(1)});
  return true;
}

LuaData lua_pid(const LuaArguments& /*arguments*/) { return ::getpid(); }

}  // namespace

void add_lua_machine(lua_State* lua) {
  static constexpr std::array<luaL_Reg, 10> functions{{
      {"topology", lua_function<lua_topology>},
      {"cpus", lua_function<lua_cpus>},
      {"pin", lua_function<lua_pin>},
      {"events", lua_function<lua_events>},
      {"groups", lua_function<lua_groups>},
      {"nominal_hz", lua_function<lua_nominal_hz>},
      {"now_ns", lua_function<lua_now_ns>},
      {"sleep_us", lua_function<lua_sleep_us>},
      {"pid", lua_function<lua_pid>},
      {},
  }};
  luaL_setfuncs(lua, functions.data(), 0);
}

}  // namespace pm::lua
