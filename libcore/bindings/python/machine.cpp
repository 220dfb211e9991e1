// The topology and the listings for Python, as the data classes of pm/_machine.py.
#include "parts.h"
#include "pm/listing.h"
#include "pm/topology.h"

namespace pm::python {
namespace {

// The arguments are in the order of the class's fields.
template <typename... Fields>
py::object data_class(const char* name, const Fields&... fields) {
  return py::module_::import("pm._machine").attr(name)(fields...);
}

py::object text_or_none(const std::string& text) {
  return text.empty() ? py::object{py::none{}} : py::str{text};
}

template <typename Item, typename Convert>
py::list list_of(const std::vector<Item>& items, Convert convert) {
  py::list list;
  for (const Item& item : items) list.append(convert(item));
  return list;
}

template <typename Item, typename... Fields>
py::object listed(const char* name, const Item& item, const Fields&... fields) {
  return data_class(name, item.name, item.available, text_or_none(item.reason),
                    text_or_none(item.remedy), fields...);
}

py::object thread_object(const HardwareThread& thread) {
  const auto node = thread.node == no_node ? std::nullopt : std::optional{thread.node};
  return data_class("HardwareThread", thread.cpu, thread.core, thread.socket, node,
                    text_or_none(core_kind_name(thread.kind)), thread.allowed);
}

py::object cache_object(const Cache& cache) {
  return data_class("Cache", cache.name(), cache.level, cache_type_name(cache.type),
                    cache.size_bytes, cache.line_bytes, cache.ways, cache.cpus);
}

py::object node_object(const MemoryNode& node) {
  return data_class("MemoryNode", node.node, node.memory_bytes, text_or_none(node.kind),
                    node.allowed, node.cpus, node.near_cpus, node.distances);
}

py::object topology_object(const std::optional<std::string>& xml) {
  const Topology machine =
      without_gil([&] { return xml ? load_topology_xml(*xml) : load_topology(); });
  const CpuIdentity& cpu = machine.cpu;
  const auto features = cpu.features.empty() ? std::nullopt : std::optional{cpu.features};
  py::dict domains;
  for (const CpuDomain& domain : machine.domains()) domains[py::str{domain.name}] = domain.cpus;
  return data_class("Topology", text_or_none(cpu.name), text_or_none(cpu.vendor),
                    text_or_none(cpu.microarchitecture), features, machine.socket_count(),
                    machine.core_count(), list_of(machine.threads, thread_object), machine.offline,
                    list_of(machine.caches, cache_object), list_of(machine.nodes, node_object),
                    domains);
}

py::object event_object(const ListedEvent& event) {
  return listed("Event", event, event.source, event.description, event.unit, event.user_only,
                event.aliases);
}

py::object metric_object(const ListedMetric& metric) {
  return listed("Metric", metric, metric.unit, metric.formula, metric.help);
}

py::object group_object(const ListedGroup& group) {
  return listed("Group", group, group.summary, group.description, group.events,
                list_of(group.metrics, metric_object));
}

py::object source_object(const ListedSource& source) {
  return listed("Source", source, source.description, source.known_events, source.available_events);
}

}  // namespace

void add_machine(py::module_& module) {
  module.def("topology", topology_object);
  module.def("select_cpus", [](const std::string& expression) {
    return without_gil([&] { return select_cpus(expression); });
  });
  module.def("pin_thread", pin_thread);
  module.def("list_events", [](const std::string& pattern, bool all) {
    const ListedEvents found = without_gil([&] { return list_events(pattern, all); });
    return py::make_tuple(list_of(found.events, event_object), found.notes);
  });
  module.def("list_groups", [] { return list_of(without_gil(list_groups), group_object); });
  module.def("list_sources", [] { return list_of(without_gil(list_sources), source_object); });
}

}  // namespace pm::python
