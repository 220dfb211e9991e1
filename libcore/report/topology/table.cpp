#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "report/text/layout.h"
#include "report/topology/parts.h"
#include "report/topology/report.h"
#include "report/topology/words.h"

namespace pm {
namespace {

constexpr std::size_t screen_columns = 80;
// What is left of 24 lines by the heading, four caches and the notes.
constexpr std::size_t most_parts = 8;
constexpr std::size_t note_width = screen_columns - sizeof " distance  ";

Row dim_headings(const std::vector<std::string>& names) {
  Row row;
  for (const auto& name : names) row.push_back({name, Style::dim});
  return row;
}

std::string short_number_set(const std::set<int>& numbers) {
  return number_set_lines({numbers.begin(), numbers.end()}, 16, 1).front();
}

// "S0-3", with the kernel's numbers in brackets where they differ.
std::string domains_text(char letter, const std::set<int>& domains,
                         const std::set<int>& kernel_numbers) {
  std::string text = domains.empty() ? "" : letter + short_number_set(domains);
  if (kernel_numbers == domains) return text;
  return fmt::format("{}{}[{}]", text, text.empty() ? "" : " ", short_number_set(kernel_numbers));
}

std::string part_memory_text(const MachinePart& part) {
  std::optional<std::uint64_t> bytes;
  for (const auto* node : part.nodes) {
    if (node->memory_bytes) bytes = bytes.value_or(0) + *node->memory_bytes;
  }
  return part.nodes.empty() ? "" : capacity_text(bytes);
}

// All but the last column, which takes the room that is left.
Row part_row(const MachinePart& part, bool has_caches, bool restricted) {
  std::set<int> sockets;
  std::set<int> nodes;
  for (const auto& thread : part.threads) {
    sockets.insert(thread.socket);
    nodes.insert(thread.node);
  }
  for (const auto* node : part.nodes) nodes.insert(node->node);
  nodes.erase(no_node);
  Row row{{domains_text('S', part.socket_domains, sockets), Style::bold},
          {nodes.empty() ? "none" : domains_text('M', part.memory_domains, nodes), Style::bold},
          {part_memory_text(part)}};
  if (part.threads.empty()) return row;

  std::string cores = std::to_string(count_cores(part.threads));
  const CoreKind kind = part.threads.front().kind;
  if (kind != CoreKind::uniform) cores += kind == CoreKind::performance ? " P" : " E";
  const std::size_t allowed = only_allowed(part.threads).size();
  row.push_back({has_caches ? "C" + short_number_set(part.cache_domains) : "", Style::bold});
  row.push_back({cores});
  row.push_back({std::to_string(part.threads.size())});
  row.push_back({restricted ? std::to_string(allowed) : "",
                 allowed == part.threads.size() ? Style::good : Style::warning});
  return row;
}

std::vector<std::string> part_cpu_lines(const MachinePart& part, std::size_t width) {
  if (!part.threads.empty()) return number_set_lines(cpus_of(part.threads), width, 2);
  std::set<int> near;
  for (const auto* node : part.nodes) near.insert(node->near_cpus.begin(), node->near_cpus.end());
  std::string text = "none";
  if (!part.nodes.front()->kind.empty()) text += "; " + part.nodes.front()->kind;
  if (!near.empty()) text += (text == "none" ? "; near " : " near ") + short_number_set(near);
  return {text};
}

std::string parts_section(const Topology& topology, bool colour) {
  const auto parts = machine_parts(topology, most_parts);
  const bool has_caches = !topology.caches.empty();
  const bool restricted = !std::ranges::all_of(topology.threads, &HardwareThread::allowed);
  const Column right{.align = Align::right};
  std::vector<Column> columns{{.gap = 1}, {}, right, {}, right, right, right, {}};
  std::vector<Row> rows{dim_headings({"socket", "node", "memory", has_caches ? "cache" : "",
                                      "cores", "threads", restricted ? "allowed" : "", "CPUs"})};
  for (const auto& part : parts) rows.push_back(part_row(part, has_caches, restricted));
  for (const std::size_t column : {0, 1}) {
    const auto has_id = [&](const Row& row) { return row[column].text.ends_with(']'); };
    if (std::ranges::any_of(rows, has_id)) rows.front()[column].text += " [id]";
  }

  // A trial layout gives the width of the other columns, and so the room left for the CPUs.
  lay_out(columns, rows, false);
  std::size_t used = columns.back().gap;
  for (std::size_t i = 0; i + 1 < columns.size(); ++i) {
    if (columns[i].width > 0) used += columns[i].gap + columns[i].width;
  }
  std::vector<Row> whole_rows{rows.front()};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Row row = rows[i + 1];
    for (auto& line : part_cpu_lines(parts[i], screen_columns - std::min(used, screen_columns))) {
      row.resize(columns.size() - 1);
      row.push_back({std::move(line)});
      whole_rows.push_back(std::exchange(row, {}));
    }
  }
  return lay_out(columns, whole_rows, colour);
}

// "4", or "2-4" if the values vary.
template <typename Number>
std::string span_text(const std::set<Number>& values) {
  if (values.size() == 1) return std::to_string(*values.begin());
  return fmt::format("{}-{}", *values.begin(), *values.rbegin());
}

// The caches that have the same level, type and geometry, which share a row.
struct CacheDesign {
  const Cache* example = nullptr;
  std::size_t count = 0;
  std::set<std::size_t> cores;
  std::set<CoreKind> kinds;
};

std::string sharing_text(const CacheDesign& design) {
  std::string kind;
  if (design.kinds == std::set{CoreKind::performance}) kind = "P ";
  if (design.kinds == std::set{CoreKind::efficiency}) kind = "E ";
  return fmt::format("{} {}core{}", span_text(design.cores), kind,
                     *design.cores.rbegin() > 1 ? "s" : "");
}

std::string caches_section(const Topology& topology, bool colour) {
  std::vector<CacheDesign> designs;
  for (const auto& cache : topology.caches) {
    auto design = std::ranges::find_if(designs, [&](const CacheDesign& known) {
      const Cache& other = *known.example;
      return other.level == cache.level && other.type == cache.type && other.ways == cache.ways &&
             other.size_bytes == cache.size_bytes && other.line_bytes == cache.line_bytes;
    });
    if (design == designs.end()) design = designs.insert(design, {.example = &cache});
    std::set<int> cores;
    for (const int cpu : cache.cpus) {
      cores.insert(topology.thread(cpu).core);
      design->kinds.insert(topology.thread(cpu).kind);
    }
    design->cores.insert(cores.size());
    ++design->count;
  }

  std::vector<Row> rows{dim_headings({"cache", "count", "size", "line", "ways", "each serves"})};
  for (const auto& design : designs) {
    const Cache& cache = *design.example;
    rows.push_back({{cache.name(), Style::bold},
                    {std::to_string(design.count)},
                    {capacity_text(cache.size_bytes)},
                    {capacity_text(cache.line_bytes)},
                    {cache.ways ? std::to_string(*cache.ways) : "?"},
                    {sharing_text(design)}});
  }
  const Column right{.align = Align::right};
  std::vector<Column> columns{{.gap = 1}, right, right, right, right, {}};
  return lay_out(columns, rows, colour);
}

std::string distances_text(const Topology& topology) {
  constexpr std::array relations{"local", "in a socket", "across sockets", "to memory-only nodes"};
  std::map<std::size_t, std::set<std::uint64_t>> by_relation;
  for (const auto& from : topology.nodes) {
    for (std::size_t i = 0; !from.cpus.empty() && i < from.distances.size(); ++i) {
      const MemoryNode& to = topology.nodes[i];
      std::size_t relation = 3;
      if (!to.cpus.empty()) {
        relation =
            topology.thread(from.cpus[0]).socket == topology.thread(to.cpus[0]).socket ? 1 : 2;
      }
      by_relation[&from == &to ? 0 : relation].insert(from.distances[i]);
    }
  }
  std::vector<std::string> parts;
  parts.reserve(by_relation.size());
  for (const auto& [relation, values] : by_relation) {
    parts.push_back(span_text(values) + " " + relations.at(relation));
  }
  return join(parts, ", ");
}

// A few cores show how their threads are numbered.
std::string siblings_text(const Topology& topology) {
  auto cores = split_into_cores(domains_of(topology, DomainType::machine).front());
  std::erase_if(cores, [](const Threads& core) { return core.size() < 2; });
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < cores.size(); ++i) {
    if (i < 2 || i + 1 == cores.size() || cores.size() == 4) {
      texts.push_back("(" + number_set_lines(cpus_of(cores[i]), 24, 1).front() + ")");
    } else if (i == 2) {
      texts.emplace_back("...");
    }
  }
  return join(texts, " ");
}

// The features that decide how numerical code is compiled. JSON has them all.
std::string notable_features_text(const CpuIdentity& cpu) {
  constexpr std::array notable{"sse4_2",      "avx",      "avx2",  "fma",       "avx512f",
                               "avx512_bf16", "amx_tile", "asimd", "sve",       "sve2",
                               "sme",         "bf16",     "i8mm",  "hypervisor"};
  std::vector<std::string> found;
  for (const char* feature : notable) {
    if (std::ranges::count(cpu.features, feature) > 0) found.emplace_back(feature);
  }
  return join(found, " ");
}

std::vector<std::string> allowed_lines(const Topology& topology) {
  const CpuList cpus = cpus_of(only_allowed(topology.threads));
  std::vector<std::string> lines{cpus.empty() ? "no CPU" : "all CPUs"};
  if (!cpus.empty() && cpus.size() < topology.threads.size()) {
    lines = number_set_lines(cpus, note_width - sizeof "CPUs", 2);
    lines.front().insert(0, cpus.size() == 1 ? "CPU " : "CPUs ");
  }
  std::set<int> nodes;
  for (const auto& node : topology.nodes) {
    if (node.allowed) nodes.insert(node.node);
  }
  if (nodes.size() < topology.nodes.size()) {
    const std::string memory =
        fmt::format("memory on node{} {}", nodes.size() == 1 ? "" : "s", short_number_set(nodes));
    if (lines.back().size() + memory.size() + 2 > note_width) {
      lines.push_back(memory);
    } else {
      lines.back() += "; " + memory;
    }
  }
  return lines;
}

std::string notes_section(const Topology& topology, bool colour) {
  std::vector<Row> rows;
  const auto add = [&](std::string label, const std::vector<std::string>& lines) {
    for (const auto& line : lines) {
      if (!line.empty()) rows.push_back({{std::exchange(label, ""), Style::dim}, {line}});
    }
  };
  add("siblings", wrap(siblings_text(topology), note_width));
  add("distance", wrap(distances_text(topology), note_width));
  add("features", wrap(notable_features_text(topology.cpu), note_width));
  add("offline", number_set_lines(topology.offline.value_or(CpuList{}), note_width, 2));
  add("allowed", allowed_lines(topology));
  add("from", {topology.origin});
  std::vector<Column> columns{{.gap = 1}, {}};
  return lay_out(columns, rows, colour);
}

}  // namespace

std::string topology_table(const Topology& topology, bool colour) {
  std::string text;
  for (const auto& line : wrap(machine_title(topology), screen_columns - 1)) {
    text += " " + styled(line, Style::bold, colour) + "\n";
  }
  text += " " + machine_counts(topology) + "\n\n" + parts_section(topology, colour) + "\n";
  if (!topology.caches.empty()) text += caches_section(topology, colour) + "\n";
  return text + notes_section(topology, colour);
}

}  // namespace pm
