#include "topology/cpu_domains.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

namespace pm {
namespace {

// Threads with the same key share a domain, and keys sort as the domains are numbered.
std::optional<std::pair<int, int>> domain_key(const HardwareThread& thread, DomainType type) {
  const auto key_if = [](bool member, int number = 0) {
    return member ? std::optional{std::pair{number, 0}} : std::nullopt;
  };
  switch (type) {
    case DomainType::socket:
      return std::pair{thread.socket, 0};
    case DomainType::die:
      return std::pair{thread.socket, thread.die};
    case DomainType::cache:
      return std::pair{thread.socket, thread.last_cache};
    case DomainType::memory:
      return key_if(thread.node != no_node, thread.node);
    case DomainType::performance:
      return key_if(thread.kind != CoreKind::efficiency);
    case DomainType::efficiency:
      return key_if(thread.kind == CoreKind::efficiency);
    case DomainType::machine:
      break;
  }
  return key_if(true);
}

}  // namespace

std::vector<Threads> domains_of(const Topology& topology, DomainType type) {
  Threads compact = topology.threads;
  std::ranges::sort(compact, {}, [](const HardwareThread& thread) {
    return std::tuple{thread.socket, thread.core, thread.cpu};
  });
  std::map<std::pair<int, int>, Threads> by_key;
  std::map<int, int> first_socket_of_cache;
  for (const auto& thread : compact) {
    auto key = domain_key(thread, type);
    if (!key) continue;
    // A cache can span sockets, and is then numbered with the first of them.
    if (type == DomainType::cache)
      key->first =
          first_socket_of_cache.try_emplace(thread.last_cache, thread.socket).first->second;
    by_key[*key].push_back(thread);
  }
  std::vector<Threads> domains;
  domains.reserve(by_key.size());
  for (auto& entry : by_key) domains.push_back(std::move(entry.second));
  return domains;
}

bool is_numbered(DomainType type) {
  return type >= DomainType::socket && type <= DomainType::memory;
}

std::string domain_name(DomainType type, std::size_t number) {
  constexpr std::string_view letters = "NSDCMPE";
  const std::string letter{letters.at(static_cast<std::size_t>(type))};
  return is_numbered(type) ? letter + std::to_string(number) : letter;
}

std::vector<Threads> split_into_cores(const Threads& threads) {
  std::vector<Threads> cores;
  for (const auto& thread : threads) {
    if (cores.empty() || cores.back().front().core != thread.core) cores.emplace_back();
    cores.back().push_back(thread);
  }
  return cores;
}

std::size_t count_cores(const Threads& threads) {
  std::set<int> cores;
  for (const auto& thread : threads) cores.insert(thread.core);
  return cores.size();
}

Threads only_allowed(Threads threads) {
  std::erase_if(threads, [](const HardwareThread& thread) { return !thread.allowed; });
  return threads;
}

CpuList cpus_of(const Threads& threads) {
  CpuList cpus(threads.size());
  std::ranges::transform(threads, cpus.begin(), &HardwareThread::cpu);
  return cpus;
}

CpuList cpus_on_same_sockets(const CpuList& cpus, const Topology& topology) {
  std::set<int> sockets;
  for (const HardwareThread& thread : topology.threads) {
    if (std::ranges::binary_search(cpus, thread.cpu)) sockets.insert(thread.socket);
  }
  CpuList all;
  for (const HardwareThread& thread : topology.threads) {
    if (sockets.contains(thread.socket)) all.push_back(thread.cpu);
  }
  return all;
}

}  // namespace pm
