#include <array>

#include "report/data/json.h"
#include "report/topology/report.h"
#include "report/topology/words.h"
#include "topology/cpu_domains.h"

namespace pm {
namespace {

template <typename Container>
Json null_if_empty(const Container& value) {
  return value.empty() ? Json{} : Json(value);
}

template <typename Value>
Json null_if_unknown(const std::optional<Value>& value) {
  return value ? Json(*value) : Json{};
}

Json hardware_thread_json(const HardwareThread& thread) {
  return {{"cpu", thread.cpu},
          {"core", thread.core},
          {"socket", thread.socket},
          {"node", thread.node == no_node ? Json{} : Json(thread.node)},
          {"kind", null_if_empty(core_kind_name(thread.kind))},
          {"allowed", thread.allowed}};
}

Json cache_json(const Cache& cache) {
  constexpr std::array type_names{"data", "instruction", "unified"};
  return {{"name", cache_name(cache)},
          {"level", cache.level},
          {"type", type_names.at(static_cast<std::size_t>(cache.type))},
          {"size", null_if_unknown(cache.size_bytes)},
          {"line", null_if_unknown(cache.line_bytes)},
          {"ways", null_if_unknown(cache.ways)},
          {"cpus", cache.cpus}};
}

Json memory_node_json(const MemoryNode& node) {
  return {{"node", node.node},
          {"memory", null_if_unknown(node.memory_bytes)},
          {"kind", null_if_empty(node.kind)},
          {"allowed", node.allowed},
          {"cpus", node.cpus},
          {"near_cpus", node.near_cpus},
          {"distances", null_if_empty(node.distances)}};
}

template <typename Part>
Json json_array_of(const std::vector<Part>& parts, Json (*convert)(const Part&)) {
  Json array = Json::array();
  for (const auto& part : parts) array.push_back(convert(part));
  return array;
}

}  // namespace

std::string topology_json(const Topology& topology, const CpuList& selected) {
  Json document{{"schema", "pm.topology/1"}, {"origin", null_if_empty(topology.origin)}};
  if (!selected.empty()) document["cpus"] = selected;
  document["cpu"] = {{"name", null_if_empty(topology.cpu.name)},
                     {"vendor", null_if_empty(topology.cpu.vendor)},
                     {"microarchitecture", null_if_empty(topology.cpu.microarchitecture)},
                     {"features", null_if_empty(topology.cpu.features)}};
  document["counts"] = {{"sockets", count_distinct(topology.threads, &HardwareThread::socket)},
                        {"nodes", topology.nodes.size()},
                        {"cores", count_distinct(topology.threads, &HardwareThread::core)},
                        {"threads", topology.threads.size()}};
  document["threads"] = json_array_of(topology.threads, hardware_thread_json);
  document["offline"] = null_if_unknown(topology.offline);
  document["caches"] = json_array_of(topology.caches, cache_json);
  document["nodes"] = json_array_of(topology.nodes, memory_node_json);
  return json_text(document, 2) + "\n";
}

}  // namespace pm
