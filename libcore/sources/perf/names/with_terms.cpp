#include "sources/perf/names/with_terms.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "perf_event/diagnosis.h"
#include "pm/error.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/names/tables.h"

namespace pm {
namespace {

// Whether other machines have a PMU of this name, so that its absence here is no misspelling.
bool is_common_pmu(const std::string& name) {
  constexpr std::array patterns{"cpu",   "cpu_core",    "cpu_atom", "cpu_lowpower", "msr",
                                "power", "power_core",  "uncore_*", "cstate_*",     "amd_*",
                                "arm_*", "armv[789]_*", "intel_pt", "intel_bts",    "ibs_*"};
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return matches_glob(pattern, name); });
}

// software/config=3/ is context-switches, and would read 0 in user space just the same.
void apply_rules_of_kernel_event(Event& event) {
  PerfEvent& detail = perf_detail(event);
  if (detail.encodings.empty() || detail.encodings[0].role() != PmuRole::software) return;
  const perf_event_attr attr = detail.encodings[0].attr;
  if (attr.type == PERF_TYPE_TRACEPOINT) detail.without_kernel = WithoutKernel::nothing;
  if (attr.type != PERF_TYPE_SOFTWARE) return;
  event = software_event(attr.config).value_or(event);
  perf_detail(event).encodings[0].attr = attr;
}

// As in perf, a table's event can stand first between the slashes:
// cpu_atom/INST_RETIRED.ANY,cmask=1/
Event encode_on_pmus(const std::vector<const Pmu*>& targets, const std::vector<Term>& terms,
                     Machine& machine) {
  try {
    return encode_terms(targets, terms, machine.pmus());
  } catch (const UsageError& error) {
    auto entries =
        terms.empty() ? std::vector<TableEvent>{} : find_table_events(terms[0].key, machine);
    std::erase_if(entries, [&](const TableEvent& entry) {
      return std::ranges::count(machine.pmus_named(entry.pmu), targets[0]) == 0;
    });
    if (entries.empty() && !machine.has_pretended_cpu()) throw;
    if (entries.empty()) {
      throw UsageError{fmt::format("in {}, {}", machine.in_words(), error.what()),
                       error.remedy() + ". On such a machine, without --cpu, sysfs may name more"};
    }
    Event event = encode_table_events(entries, machine, {terms.begin() + 1, terms.end()});
    event.canonical.clear();
    std::erase_if(perf_detail(event).encodings, [&](const Encoding& encoding) {
      return std::ranges::count(targets, encoding.pmu) == 0;
    });
    return event;
  }
}

// The config of a portable event is an index, and has no fields.
void amend_portable(Event& event, const std::string& name, const Term& term, Machine& machine) {
  const std::string key = lowercase(term.key);
  if (key == "config1" || key == "config2") {
    for (Encoding& encoding : perf_detail(event).encodings)
      set_table_terms({term}, "cpu", encoding, machine);
    return;
  }
  const auto type = std::to_string(perf_detail(event).encodings[0].attr.type);
  const auto other = key == "config" && resolve_generic(name, machine.pmus())
                         ? resolve_numeric(type, term.value.value_or("1"), machine.pmus())
                         : std::nullopt;
  if (!other) {
    throw UsageError{fmt::format("{} is an event, which takes name= but not {}", name, term.key),
                     "other terms follow a PMU's name, as in cpu/event=0x3c,cmask=1/"};
  }
  event = *other;
}

}  // namespace

std::optional<Event> resolve_on_pmu(const std::string& pmu, const std::vector<Term>& terms,
                                    Machine& machine) {
  if (const auto targets = machine.pmus().matching(pmu); !targets.empty()) {
    Event event = encode_on_pmus(targets, terms, machine);
    apply_rules_of_kernel_event(event);
    return event;
  }
  if (!is_common_pmu(pmu)) return std::nullopt;
  const bool core = lowercase(pmu).starts_with("cpu") || lowercase(pmu).starts_with("armv");
  return Event{.detail = PerfEvent{},
               .problem = core && machine.pmus().cores().empty()
                              ? no_hardware_pmu()
                              : missing_pmu_problem(pmu, machine)};
}

void amend_with_terms(Event& event, const std::string& name, const std::vector<Term>& terms,
                      Machine& machine) {
  if (terms.empty()) return;
  const auto entries = resolve_generic(name, machine.pmus()) ? std::vector<TableEvent>{}
                                                             : find_table_events(name, machine);
  if (!entries.empty()) {
    event = encode_table_events(entries, machine, terms);
    return;
  }
  auto& encodings = perf_detail(event).encodings;
  if (encodings.empty()) return;
  const std::uint32_t type = encodings[0].attr.type;
  if (type < PERF_TYPE_MAX && type != PERF_TYPE_RAW) {
    for (const Term& term : terms) amend_portable(event, name, term, machine);
    return;
  }
  event.canonical.clear();
  for (Encoding& encoding : encodings) {
    set_table_terms(terms, encoding.pmu == nullptr ? "cpu" : pmu_base_name(*encoding.pmu), encoding,
                    machine);
  }
}

}  // namespace pm
