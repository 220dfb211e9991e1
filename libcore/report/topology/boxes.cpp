#include "report/topology/boxes.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/escape.h"
#include "base/text.h"
#include "report/text/layout.h"
#include "report/topology/words.h"
#include "topology/cpu_domains.h"

namespace pm {
namespace {

using Boxes = std::vector<TopologyBox>;
using BoxIndexes = std::vector<std::size_t>;

// Enough for sixteen cores.
constexpr int widest_box_row = 1340;

// The name in CPU expressions of each domain of a type, by its CPUs in ascending order.
std::map<CpuList, std::string> domain_names_by_cpus(const Topology& topology, DomainType type) {
  std::map<CpuList, std::string> names;
  for (const auto& domain : domains_of(topology, type)) {
    CpuList cpus = cpus_of(domain);
    std::ranges::sort(cpus);
    names.emplace(cpus, domain_name(type, names.size()) + ": ");
  }
  return names;
}

void add_memory_boxes(Boxes& boxes, const Topology& topology) {
  auto node_names = domain_names_by_cpus(topology, DomainType::memory);
  for (const auto& node : topology.nodes) {
    std::string label = fmt::format("{}node {}", node_names[node.cpus], node.node);
    if (node.memory_bytes) label += ", " + capacity_text(node.memory_bytes);
    if (!node.kind.empty()) label += " " + printable(node.kind);
    if (node.cpus.empty()) label += ", no CPU";
    boxes.push_back({BoxRole::node, label, node.near_cpus});
  }
  auto cache_names = domain_names_by_cpus(topology, DomainType::cache);
  // From the highest level down, so that a domain's name goes to its last-level cache.
  for (std::size_t i = topology.caches.size(); i-- > 0;) {
    const Cache& cache = topology.caches[i];
    if (cache.type == CacheType::instruction) continue;
    const std::string name = std::exchange(cache_names[cache.cpus], "") + cache.name();
    boxes.push_back({BoxRole::cache, name + " " + capacity_text(cache.size_bytes), cache.cpus});
  }
}

Boxes unplaced_boxes(const Topology& topology) {
  Boxes boxes{{BoxRole::machine, "", cpus_of(topology.threads)}};
  for (const auto& [cpus, name] : domain_names_by_cpus(topology, DomainType::socket)) {
    const int socket = topology.thread(cpus.front()).socket;
    boxes.push_back({BoxRole::socket, fmt::format("{}socket {}", name, socket), cpus});
  }
  add_memory_boxes(boxes, topology);
  for (const auto& core : split_into_cores(domains_of(topology, DomainType::machine).front())) {
    const auto& first = core.front();
    std::string label = fmt::format("core {}", first.core);
    if (first.kind != CoreKind::uniform)
      label.insert(0, first.kind == CoreKind::performance ? "P " : "E ");
    boxes.push_back({BoxRole::core, label, cpus_of(core)});
  }
  for (const auto& thread : topology.threads) {
    boxes.push_back({BoxRole::thread, std::to_string(thread.cpu), {thread.cpu}});
  }
  std::ranges::stable_sort(boxes, [](const TopologyBox& a, const TopologyBox& b) {
    return std::pair{b.cpus.size(), a.role} < std::pair{a.cpus.size(), b.role};
  });
  return boxes;
}

// Boxes come largest first, so each lies in the last one that held its first CPU.
std::vector<BoxIndexes> nest_boxes(const Boxes& boxes, const Topology& topology) {
  std::vector<BoxIndexes> children(boxes.size());
  std::map<int, std::size_t> innermost;
  for (std::size_t i = 1; i < boxes.size(); ++i) {
    children[boxes[i].cpus.empty() ? 0 : innermost[boxes[i].cpus.front()]].push_back(i);
    for (const int cpu : boxes[i].cpus) innermost[cpu] = i;
  }
  for (auto& siblings : children) {
    std::ranges::stable_sort(siblings, {}, [&](std::size_t i) {
      if (boxes[i].cpus.empty()) return std::tuple{true, 0, 0};
      const auto& thread = topology.thread(boxes[i].cpus.front());
      return std::tuple{false, thread.socket, thread.core};
    });
  }
  return children;
}

struct BoxFlow {
  int width = 0;
  int height = 0;
  int rows = 1;
};

// Places boxes in rows, relative to the first one's corner.
BoxFlow flow_boxes(Boxes& boxes, const BoxIndexes& indexes, int gap, int width_limit) {
  BoxFlow flow;
  int x = 0;
  int y = 0;
  for (const std::size_t i : indexes) {
    TopologyBox& box = boxes[i];
    if (x > 0 && x + box.width > width_limit) {
      x = 0;
      y = flow.height + 2 * gap;
      ++flow.rows;
    }
    box.x = x;
    box.y = y;
    flow.width = std::max(flow.width, x + box.width);
    flow.height = std::max(flow.height, y + box.height);
    x += box.width + gap;
  }
  return flow;
}

// As few rows as the page allows, and then as narrow as those allow, which makes them even.
BoxFlow flow_boxes_evenly(Boxes& boxes, const BoxIndexes& indexes, int gap) {
  BoxFlow best = flow_boxes(boxes, indexes, gap, widest_box_row);
  int limit = widest_box_row;
  while (best.rows > 1) {
    const BoxFlow narrower = flow_boxes(boxes, indexes, gap, best.width - 1);
    if (narrower.rows > best.rows || narrower.width >= best.width) break;
    limit = best.width - 1;
    best = narrower;
  }
  return flow_boxes(boxes, indexes, gap, limit);
}

int box_padding(BoxRole role) {
  if (role == BoxRole::socket) return 8;
  return role == BoxRole::core ? 3 : 0;
}

int box_contents_top(BoxRole role) {
  if (role == BoxRole::machine) return 0;
  return role == BoxRole::core ? box_line_height : box_line_height + 2;
}

void size_box(Boxes& boxes, std::size_t index, const BoxIndexes& children) {
  const bool holds_groups = std::ranges::any_of(children, [&](std::size_t i) {
    return boxes[i].role <= BoxRole::node || boxes[i].width > 200;
  });
  const BoxFlow contents = flow_boxes_evenly(boxes, children, holds_groups ? 8 : 3);
  TopologyBox& box = boxes[index];
  const int padding = box_padding(box.role);
  // A monospaced letter is 0.6 of the font size wide. Threads are as wide as three digits.
  const auto letters = static_cast<int>(std::max<std::size_t>(display_width(box.label), 3));
  box.width = std::max(contents.width + 2 * padding, letters * box_font_size * 6 / 10 + 10);
  box.height =
      children.empty() ? box_line_height : box_contents_top(box.role) + contents.height + padding;
}

}  // namespace

std::vector<TopologyBox> topology_boxes(const Topology& topology) {
  Boxes boxes = unplaced_boxes(topology);
  const auto children = nest_boxes(boxes, topology);
  for (std::size_t i = boxes.size(); i-- > 0;) size_box(boxes, i, children[i]);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const TopologyBox& parent = boxes[i];
    const int padding = box_padding(parent.role);
    for (const std::size_t child : children[i]) {
      boxes[child].x += parent.x + padding;
      boxes[child].y += parent.y + box_contents_top(parent.role);
      if (children[i].size() == 1) boxes[child].width = parent.width - 2 * padding;
    }
  }
  return boxes;
}

}  // namespace pm
