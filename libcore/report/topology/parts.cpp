#include "report/topology/parts.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace pm {
namespace {

std::map<int, int> domain_number_by_cpu(const Topology& topology, DomainType type) {
  std::map<int, int> numbers;
  int number = 0;
  for (const auto& domain : domains_of(topology, type)) {
    for (const auto& thread : domain) numbers[thread.cpu] = number;
    ++number;
  }
  return numbers;
}

std::vector<MachinePart> unfolded_parts(const Topology& topology) {
  const auto sockets = domain_number_by_cpu(topology, DomainType::socket);
  const auto memories = domain_number_by_cpu(topology, DomainType::memory);
  const auto caches = domain_number_by_cpu(topology, DomainType::cache);
  std::map<std::tuple<int, int, CoreKind>, MachinePart> by_place;
  for (const auto& thread : topology.threads) {
    MachinePart& part = by_place[{thread.socket, thread.node, thread.kind}];
    part.threads.push_back(thread);
    part.socket_domains.insert(sockets.at(thread.cpu));
    part.cache_domains.insert(caches.at(thread.cpu));
    if (thread.node != no_node) part.memory_domains.insert(memories.at(thread.cpu));
  }

  std::map<int, const MemoryNode*> unlisted;
  for (const auto& node : topology.nodes) unlisted[node.node] = &node;
  std::vector<MachinePart> parts;
  for (auto& [place, part] : by_place) {
    if (auto node = unlisted.extract(part.threads.front().node))
      part.nodes.push_back(node.mapped());
    parts.push_back(std::move(part));
  }
  for (const auto& [number, node] : unlisted) parts.push_back({.nodes = {node}});
  return parts;
}

// Which neighbouring parts share a row. Each gives fewer rows than the one before.
enum class Folding { alike_in_a_socket, alike, whole_sockets, whole_machine };

auto part_shape(const MachinePart& part) {
  return std::tuple{part.threads.size(), count_cores(part.threads),
                    only_allowed(part.threads).size(), part.cache_domains.size()};
}

// Neighbours with the same key are folded into one.
auto folding_key(const MachinePart& part, Folding folding) {
  const bool by_shape = folding <= Folding::alike;
  const bool by_socket = folding == Folding::alike_in_a_socket || folding == Folding::whole_sockets;
  return std::tuple{by_shape ? part_shape(part) : part_shape({}),
                    by_socket ? part.socket_domains : std::set<int>{},
                    part.threads.empty() ? part.nodes.front()->kind : "", part.threads.empty(),
                    part.threads.empty() ? CoreKind::uniform : part.threads.front().kind};
}

std::vector<MachinePart> fold_parts(std::vector<MachinePart> parts, Folding folding) {
  if (folding >= Folding::whole_sockets) {
    std::ranges::stable_sort(parts, {}, [&](const MachinePart& part) {
      return std::pair{part.threads.empty(), folding_key(part, folding)};
    });
  }
  std::vector<MachinePart> folded;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const MachinePart& part = parts[i];
    if (i == 0 || folding_key(part, folding) != folding_key(parts[i - 1], folding)) {
      folded.emplace_back();
    }
    MachinePart& into = folded.back();
    into.threads.insert(into.threads.end(), part.threads.begin(), part.threads.end());
    into.nodes.insert(into.nodes.end(), part.nodes.begin(), part.nodes.end());
    into.socket_domains.insert(part.socket_domains.begin(), part.socket_domains.end());
    into.memory_domains.insert(part.memory_domains.begin(), part.memory_domains.end());
    into.cache_domains.insert(part.cache_domains.begin(), part.cache_domains.end());
  }
  return folded;
}

}  // namespace

std::vector<MachinePart> machine_parts(const Topology& topology, std::size_t wanted) {
  const auto unfolded = unfolded_parts(topology);
  auto parts = unfolded;
  for (const Folding folding : {Folding::alike_in_a_socket, Folding::alike, Folding::whole_sockets,
                                Folding::whole_machine}) {
    if (parts.size() > wanted) parts = fold_parts(unfolded, folding);
  }
  return parts;
}

}  // namespace pm
