// The topology, the lists of events and groups, and the clock, for Lua.
#include <unistd.h>

#include <array>
#include <thread>

#include "bindings/lua/data.h"
#include "bindings/lua/parts.h"
#include "counting/inventory.h"
#include "os/library_lock.h"
#include "pm/error.h"
#include "report/topology/words.h"
#include "sources/nominal_clock.h"
#include "topology/cpu_domains.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

LuaRecord lua_thread_record(const HardwareThread& thread) {
  return {{"cpu", thread.cpu},
          {"core", thread.core},
          {"socket", thread.socket},
          {"die", thread.die},
          {"node", thread.node == no_node ? LuaData{} : thread.node},
          {"kind", unless_empty(core_kind_name(thread.kind))},
          {"allowed", thread.allowed}};
}

LuaRecord lua_cache_record(const Cache& cache) {
  constexpr std::array type_names{"data", "instruction", "unified"};
  return {{"name", cache_name(cache)},
          {"level", cache.level},
          {"type", type_names.at(static_cast<std::size_t>(cache.type))},
          {"size", cache.size_bytes},
          {"line", cache.line_bytes},
          {"ways", cache.ways},
          {"cpus", lua_list_of(cache.cpus)}};
}

LuaRecord lua_node_record(const MemoryNode& node) {
  return {{"node", node.node},
          {"memory", node.memory_bytes},
          {"kind", unless_empty(node.kind)},
          {"allowed", node.allowed},
          {"cpus", lua_list_of(node.cpus)},
          {"near_cpus", lua_list_of(node.near_cpus)},
          {"distances", lua_list_of(node.distances)}};
}

LuaList lua_domain_list(const Topology& topology) {
  LuaList list;
  for (const DomainType type : {DomainType::machine, DomainType::socket, DomainType::die,
                                DomainType::cache, DomainType::memory}) {
    std::size_t number = 0;
    for (const Threads& threads : domains_of(topology, type)) {
      list.emplace_back(LuaRecord{{"name", domain_name(type, number++)},
                                  {"cores", count_distinct(threads, &HardwareThread::core)},
                                  {"cpus", lua_list_of(cpus_of(threads))}});
    }
  }
  return list;
}

LuaData lua_topology(const LuaArguments& /*arguments*/) {
  const LibraryLock lock;
  const Topology topology = load_topology(Sysroot::from_environment());
  const Threads& threads = topology.threads;
  return LuaRecord{
      {"cpu", LuaRecord{{"name", unless_empty(topology.cpu.name)},
                        {"vendor", unless_empty(topology.cpu.vendor)},
                        {"microarchitecture", unless_empty(topology.cpu.microarchitecture)},
                        {"features", lua_list_of(topology.cpu.features)}}},
      {"counts", LuaRecord{{"sockets", count_distinct(threads, &HardwareThread::socket)},
                           {"nodes", topology.nodes.size()},
                           {"cores", count_distinct(threads, &HardwareThread::core)},
                           {"threads", threads.size()}}},
      {"threads", lua_list_of(threads, lua_thread_record)},
      {"caches", lua_list_of(topology.caches, lua_cache_record)},
      {"nodes", lua_list_of(topology.nodes, lua_node_record)},
      {"domains", lua_domain_list(topology)}};
}

LuaData lua_cpus(const LuaArguments& arguments) {
  const LibraryLock lock;
  return lua_list_of(select_cpus(arguments.text(1), Sysroot::from_environment(), CpuUse::observe));
}

LuaData lua_pin(const LuaArguments& arguments) {
  const LibraryLock lock;
  set_affinity(0, select_cpus(arguments.text(1), Sysroot{}, CpuUse::observe));
  return true;
}

LuaData lua_reason(const std::optional<Problem>& problem) {
  return problem ? LuaData{problem->text()} : LuaData{};
}

// (pattern, whether to list those that cannot be counted)
LuaData lua_events(const LuaArguments& arguments) {
  const LibraryLock lock;
  Machine machine{Sysroot::from_environment()};
  const auto found = Inventory{machine}.events(arguments.text(1), arguments.truth(2));
  const auto record = [](const EventEntry& entry) {
    return LuaRecord{{"name", entry.info.name},
                     {"source", std::string{entry.source->name}},
                     {"description", entry.info.description},
                     {"unit", entry.info.unit},
                     {"available", !entry.problem},
                     {"reason", lua_reason(entry.problem)}};
  };
  return LuaRecord{{"events", lua_list_of(found.events, record)},
                   {"notes", lua_list_of(texts_of(found.notes))}};
}

LuaRecord lua_metric_record(const MetricEntry& entry) {
  return {{"name", entry.metric.name},   {"formula", entry.metric.formula.text()},
          {"unit", entry.metric.unit},   {"help", entry.metric.help},
          {"available", !entry.problem}, {"reason", lua_reason(entry.problem)}};
}

LuaData lua_groups(const LuaArguments& /*arguments*/) {
  const LibraryLock lock;
  Machine machine{Sysroot::from_environment()};
  return lua_list_of(Inventory{machine}.groups(), [](const GroupReport& report) {
    return LuaRecord{{"name", report.group.name},
                     {"summary", report.group.summary},
                     {"description", report.group.description},
                     {"events", lua_list_of(report.selection.events,
                                            [](const Event& event) { return event.name; })},
                     {"metrics", lua_list_of(report.metrics, lua_metric_record)},
                     {"available", !report.problem},
                     {"reason", lua_reason(report.problem)}};
  });
}

// The text of a file of /proc or /sys, or nil.
LuaData lua_machine_file(const LuaArguments& arguments) {
  return Sysroot::from_environment().read(arguments.text(1));
}

LuaData lua_nominal_hz(const LuaArguments& /*arguments*/) {
  return nominal_clock_hz(Sysroot::from_environment());
}

LuaData lua_now_ns(const LuaArguments& /*arguments*/) {
  return Duration{Clock::now().time_since_epoch()}.count();
}

LuaData lua_sleep_us(const LuaArguments& arguments) {
  std::this_thread::sleep_for(std::chrono::microseconds{arguments.integer(1)});
  return true;
}

LuaData lua_pid(const LuaArguments& /*arguments*/) { return ::getpid(); }

}  // namespace

void add_lua_machine(lua_State* lua) {
  static constexpr std::array<luaL_Reg, 11> functions{{
      {"topology", lua_function<lua_topology>},
      {"cpus", lua_function<lua_cpus>},
      {"pin", lua_function<lua_pin>},
      {"events", lua_function<lua_events>},
      {"groups", lua_function<lua_groups>},
      {"machine_file", lua_function<lua_machine_file>},
      {"nominal_hz", lua_function<lua_nominal_hz>},
      {"now_ns", lua_function<lua_now_ns>},
      {"sleep_us", lua_function<lua_sleep_us>},
      {"pid", lua_function<lua_pid>},
      {},
  }};
  luaL_setfuncs(lua, functions.data(), 0);
}

}  // namespace pm
