#include "sources/perf/names/generic.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace pm {
namespace {

struct GenericEvent {
  std::string_view name;
  std::string_view alias;
  std::uint64_t config;
  std::string_view description;
  std::string_view fallback;
  WithoutKernel without_kernel = WithoutKernel::user_share;
  bool is_clock = false;
};

constexpr std::array hardware_events{
    GenericEvent{"cycles", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES,
                 "Core clock cycles while not halted"},
    GenericEvent{"instructions", "", PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired"},
    GenericEvent{"branches", "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
                 "Branch instructions retired"},
    GenericEvent{"branch-misses", "", PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    GenericEvent{"cache-references", "", PERF_COUNT_HW_CACHE_REFERENCES,
                 "Cache accesses; which level depends on the CPU"},
    GenericEvent{"cache-misses", "", PERF_COUNT_HW_CACHE_MISSES,
                 "Cache misses; which level depends on the CPU"},
    GenericEvent{"ref-cycles", "", PERF_COUNT_HW_REF_CPU_CYCLES,
                 "Cycles at a fixed reference frequency"},
    GenericEvent{"bus-cycles", "", PERF_COUNT_HW_BUS_CYCLES, "Cycles of the bus clock"},
    GenericEvent{"stalled-cycles-frontend", "idle-cycles-frontend",
                 PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
                 "Cycles in which the front end delivered nothing"},
    GenericEvent{"stalled-cycles-backend", "idle-cycles-backend",
                 PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
                 "Cycles in which the back end accepted nothing"},
};

// PERF_COUNT_SW_CGROUP_SWITCHES, which headers before Linux 5.13 lack.
constexpr std::uint64_t cgroup_switches_config = 11;

constexpr std::array software_events{
    GenericEvent{"task-clock", "", PERF_COUNT_SW_TASK_CLOCK, "Time that the threads spent on a CPU",
                 "proc::cpu-time", WithoutKernel::unchanged, true},
    GenericEvent{"cpu-clock", "", PERF_COUNT_SW_CPU_CLOCK,
                 "Time on a CPU by its own clock; with -a or -C, idle time too", "proc::cpu-time",
                 WithoutKernel::unchanged, true},
    GenericEvent{"page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, "Page faults",
                 "proc::page-faults"},
    GenericEvent{"minor-faults", "", PERF_COUNT_SW_PAGE_FAULTS_MIN,
                 "Page faults served from memory", "proc::minor-faults"},
    GenericEvent{"major-faults", "", PERF_COUNT_SW_PAGE_FAULTS_MAJ,
                 "Page faults that waited for storage", "proc::major-faults"},
    GenericEvent{"context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES,
                 "Times that a thread left its CPU", "proc::context-switches",
                 WithoutKernel::nothing},
    GenericEvent{"cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS,
                 "Times that a thread moved to another CPU", "", WithoutKernel::nothing},
    GenericEvent{"cgroup-switches", "", cgroup_switches_config,
                 "Context switches to a thread of another cgroup", "", WithoutKernel::nothing},
    GenericEvent{"alignment-faults", "", PERF_COUNT_SW_ALIGNMENT_FAULTS,
                 "Unaligned accesses that the kernel completed"},
    GenericEvent{"emulation-faults", "", PERF_COUNT_SW_EMULATION_FAULTS,
                 "Instructions that the kernel emulated"},
    GenericEvent{"bpf-output", "", PERF_COUNT_SW_BPF_OUTPUT,
                 "Carries a BPF program's output, and counts nothing", "",
                 WithoutKernel::unchanged},
    GenericEvent{"dummy", "", PERF_COUNT_SW_DUMMY, "Counts nothing", "", WithoutKernel::unchanged},
};

// In the order of perf_hw_cache_id and perf_hw_cache_op_id. The first spelling is the listed one.
struct CachePart {
  std::string_view spellings;
  std::string_view description;
  // A bit for each operation that makes sense.
  unsigned operations = 0b111;
};

constexpr std::array cache_parts{
    CachePart{"L1-dcache l1-d l1d L1-data", "level 1 data cache"},
    CachePart{"L1-icache l1-i l1i L1-instruction", "level 1 instruction cache", 0b101},
    CachePart{"LLC L2", "last-level cache"},
    CachePart{"dTLB d-tlb Data-TLB", "data TLB"},
    CachePart{"iTLB i-tlb Instruction-TLB", "instruction TLB", 0b001},
    CachePart{"branch branches bpu btb bpc", "branch predictor", 0b001},
    CachePart{"node", "local NUMA node"},
};
constexpr std::array cache_operations{
    CachePart{"loads load read", "Loads"},
    CachePart{"stores store write", "Stores"},
    CachePart{"prefetches prefetch speculative-read speculative-load", "Prefetches"},
};

// Removes the longest of the spellings that makes up whole words at the start of `text`.
bool take_spelling(std::string_view& text, std::string_view spellings) {
  std::size_t longest = 0;
  for (const auto word : words(spellings)) {
    const bool whole =
        text.size() == word.size() || (text.size() > word.size() + 1 && text[word.size()] == '-');
    if (whole && equal_ignoring_case(text.substr(0, word.size()), word)) {
      longest = std::max(longest, word.size());
    }
  }
  if (longest > 0) text.remove_prefix(std::min(longest + 1, text.size()));
  return longest > 0;
}

std::optional<std::uint64_t> cache_config(std::string_view name) {
  // A cache's name alone must be in perf's letter case, since BRANCH is one of our groups.
  const auto is_spelt_so = [&](const CachePart& part) { return contains(part.spellings, name); };
  if (!contains(name, "-") && std::ranges::none_of(cache_parts, is_spelt_so)) return std::nullopt;
  std::uint64_t cache = 0;
  while (cache < cache_parts.size() && !take_spelling(name, cache_parts.at(cache).spellings))
    ++cache;
  if (cache == cache_parts.size()) return std::nullopt;
  // The operation and the result come in either order. Without them, loads and accesses are meant.
  std::uint64_t miss = 0;
  const auto take_result = [&] {
    if (take_spelling(name, "misses miss")) miss = 1;
    return miss == 1 || take_spelling(name, "refs reference ops access");
  };
  const bool result_came_first = take_result();
  std::uint64_t operation = 0;
  while (operation < 3 && !take_spelling(name, cache_operations.at(operation).spellings))
    ++operation;
  operation %= 3;
  if (!result_came_first) take_result();
  if (!name.empty() || (cache_parts.at(cache).operations >> operation & 1U) == 0)
    return std::nullopt;
  return cache | operation << 8U | miss << 16U;
}

std::vector<Encoding> on_each_core_pmu(std::uint32_t type, std::uint64_t config, PmuCatalog& pmus) {
  const auto cores = pmus.cores();
  if (cores.size() < 2) return {make_encoding(type, config, cores.empty() ? nullptr : cores[0])};
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : cores) {
    // On Arm, older kernels refuse a generic event with a PMU's type in it. The architecture's own
    // event numbers work on every core.
    const std::map<std::uint64_t, std::uint64_t> arm_events{
        {PERF_COUNT_HW_CPU_CYCLES, 0x11},
        {PERF_COUNT_HW_INSTRUCTIONS, 0x08},
        {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x21},
        {PERF_COUNT_HW_BRANCH_MISSES, 0x22}};
    if (type == PERF_TYPE_HARDWARE && pmu->name.starts_with("armv") &&
        arm_events.contains(config)) {
      encodings.push_back(make_encoding(pmu->type, arm_events.at(config), pmu));
      continue;
    }
    encodings.push_back(type == PERF_TYPE_RAW
                            ? make_encoding(pmu->type, config, pmu)
                            : make_encoding(type, config | std::uint64_t{pmu->type} << 32U, pmu));
  }
  return encodings;
}

bool is_named(const GenericEvent& event, std::string_view name) {
  return equal_ignoring_case(name, event.name) ||
         (!event.alias.empty() && equal_ignoring_case(name, event.alias));
}

EventInfo info_of(const GenericEvent& event) {
  EventInfo info{std::string{event.name}, std::string{event.description},
                 event.is_clock ? "s" : ""};
  if (!event.alias.empty()) info.aliases.emplace_back(event.alias);
  return info;
}

}  // namespace

std::optional<Event> software_event(std::uint64_t config) {
  const auto event = std::ranges::find(software_events, config, &GenericEvent::config);
  if (event == software_events.end()) return std::nullopt;
  return Event{.canonical = std::string{event->name},
               .unit = event->is_clock ? "s" : "",
               .scale = event->is_clock ? 1e-9 : 1,
               .fallback = std::string{event->fallback},
               .detail = PerfEvent{.encodings = {make_encoding(PERF_TYPE_SOFTWARE, config)},
                                   .without_kernel = event->without_kernel,
                                   .is_clock = event->is_clock}};
}

std::optional<Event> generic_event(const perf_event_attr& attr, PmuCatalog& pmus) {
  if (attr.type == PERF_TYPE_SOFTWARE) return software_event(attr.config);
  if (attr.type == PERF_TYPE_RAW) return resolve_generic(fmt::format("r{:x}", attr.config), pmus);
  if (attr.type == PERF_TYPE_HW_CACHE)
    return Event{.detail = PerfEvent{on_each_core_pmu(PERF_TYPE_HW_CACHE, attr.config, pmus)}};
  for (const GenericEvent& event : hardware_events) {
    if (attr.type == PERF_TYPE_HARDWARE && event.config == attr.config)
      return resolve_generic(event.name, pmus);
  }
  return std::nullopt;
}

std::optional<Event> resolve_numeric(std::string_view type, std::string_view config,
                                     PmuCatalog& pmus) {
  const auto type_number = parse_decimal_or_hex(type);
  const auto config_number = parse_decimal_or_hex(config);
  if (!type_number || !config_number || *type_number > UINT32_MAX) return std::nullopt;
  Encoding encoding = make_encoding(static_cast<std::uint32_t>(*type_number), *config_number);
  const bool is_portable = *type_number == PERF_TYPE_HARDWARE || *type_number == PERF_TYPE_HW_CACHE;
  // The upper half of a portable event's config chooses one kind of core.
  const auto pmu_type =
      static_cast<std::uint32_t>(is_portable ? *config_number >> 32U : *type_number);
  if (pmu_type == 0 || *type_number == PERF_TYPE_SOFTWARE) {
    if (auto event = generic_event(encoding.attr, pmus)) return event;
  }
  encoding.pmu = pmus.with_type(pmu_type);
  return Event{.detail =
                   PerfEvent{{encoding},
                             *type_number == PERF_TYPE_TRACEPOINT ? WithoutKernel::nothing
                                                                  : WithoutKernel::user_share}};
}

std::optional<Event> resolve_generic(std::string_view name, PmuCatalog& pmus) {
  for (const GenericEvent& event : software_events) {
    if (is_named(event, name)) return software_event(event.config);
  }
  for (const GenericEvent& event : hardware_events) {
    if (!is_named(event, name)) continue;
    return Event{
        .canonical = std::string{event.name},
        .detail = PerfEvent{.encodings = on_each_core_pmu(PERF_TYPE_HARDWARE, event.config, pmus),
                            .never_zero = event.config == PERF_COUNT_HW_CPU_CYCLES ||
                                          event.config == PERF_COUNT_HW_INSTRUCTIONS ||
                                          event.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
                                          event.config == PERF_COUNT_HW_REF_CPU_CYCLES}};
  }
  if (const auto config = cache_config(name)) {
    // With no operation and no result in it, the number stands for loads.
    return Event{
        .detail = PerfEvent{.encodings = on_each_core_pmu(PERF_TYPE_HW_CACHE, *config, pmus),
                            .never_zero = *config == PERF_COUNT_HW_CACHE_L1D},
        .caveat =
            equal_ignoring_case(name.substr(0, 2), "L2")
                ? "As in perf, L2 stands for the last-level cache; -g L2 measures the L2 cache."
                : ""};
  }
  if (const auto config = raw_config(name)) {
    return Event{
        .detail = PerfEvent{on_each_core_pmu(PERF_TYPE_RAW, *config, pmus)},
        .caveat =
            pmus.cores().size() > 1
                ? "The sum over all kinds of core, on which one code can mean different events."
                : ""};
  }
  return std::nullopt;
}

std::optional<std::uint64_t> raw_config(std::string_view name) {
  const std::string typed = lowercase(name);
  if (!typed.starts_with('r')) return std::nullopt;
  return parse_unsigned(typed.substr(typed.starts_with("r0x") ? 3 : 1), 16);
}

std::vector<EventInfo> list_generic_events() {
  std::vector<EventInfo> listed;
  std::ranges::transform(software_events, std::back_inserter(listed), info_of);
  std::ranges::transform(hardware_events, std::back_inserter(listed), info_of);
  for (const CachePart& cache : cache_parts) {
    for (std::size_t i = 0; i < cache_operations.size(); ++i) {
      if ((cache.operations >> i & 1U) == 0) continue;
      const CachePart& operation = cache_operations.at(i);
      const auto cache_name = words(cache.spellings)[0];
      const auto forms = words(operation.spellings);
      listed.push_back(
          {fmt::format("{}-{}", cache_name, forms[0]),
           fmt::format("{} that used the {}", operation.description, cache.description)});
      listed.push_back(
          {fmt::format("{}-{}-misses", cache_name, forms[1]),
           fmt::format("{} that missed the {}", operation.description, cache.description)});
    }
  }
  return listed;
}

}  // namespace pm
