#include "report/topology/report.h"

#include "report/data/json.h"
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

Fields hardware_thread_fields(const HardwareThread& thread) {
  return {{"cpu", std::int64_t{thread.cpu}},
          {"core", std::int64_t{thread.core}},
          {"socket", std::int64_t{thread.socket}},
          {"node", thread.node == no_node ? nullptr : FieldValue{std::int64_t{thread.node}}},
          {"kind", text_or_null(core_kind_name(thread.kind))},
          {"allowed", thread.allowed}};
}

Json cache_json(const Cache& cache) {
  return {{"name", cache.name()},
          {"level", cache.level},
          {"type", cache_type_name(cache.type)},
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

std::string topology_json(const Topology& topology, const CpuList& selected) {
  Json document{{"schema", "pm.topology/1"}, {"origin", null_if_empty(topology.origin)}};
  if (!selected.empty()) document["cpus"] = selected;
  document["cpu"] = {{"name", null_if_empty(topology.cpu.name)},
                     {"vendor", null_if_empty(topology.cpu.vendor)},
                     {"microarchitecture", null_if_empty(topology.cpu.microarchitecture)},
                     {"features", null_if_empty(topology.cpu.features)}};
  document["counts"] = {{"sockets", topology.socket_count()},
                        {"nodes", topology.nodes.size()},
                        {"cores", topology.core_count()},
                        {"threads", topology.threads.size()}};
  for (const HardwareThread& thread : topology.threads)
    document["threads"].push_back(json_object(hardware_thread_fields(thread)));
  document["offline"] = null_if_unknown(topology.offline);
  document["caches"] = json_array_of(topology.caches, cache_json);
  document["nodes"] = json_array_of(topology.nodes, memory_node_json);
  return json_text(document, 2) + "\n";
}

std::string topology_csv(const Topology& topology, const CpuList& cpus) {
  std::string text = csv_header(hardware_thread_fields({}));
  for (const int cpu : cpus) text += csv_line(hardware_thread_fields(topology.thread(cpu)));
  return text;
}

// No ranges, so that a script can split it at the commas.
std::string cpu_numbers_line(const CpuList& cpus) {
  std::string line;
  for (const int cpu : cpus) line += (line.empty() ? "" : ",") + std::to_string(cpu);
  return line + "\n";
}

}  // namespace

std::string topology_report(const Topology& topology, const CpuList& selected, Format format,
                            bool colour) {
  if (format == Format::json) return topology_json(topology, selected);
  if (format == Format::svg) return topology_svg(topology, selected);
  if (format == Format::csv) {
    return topology_csv(topology, selected.empty() ? cpus_of(topology.threads) : selected);
  }
  return selected.empty() ? topology_table(topology, colour) : cpu_numbers_line(selected);
}

}  // namespace pm
