#include "sources/perf/names/tables.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "perf_event/diagnosis.h"
#include "pm/error.h"
#include "sources/event_list.h"
#include "sources/perf/names/modifiers.h"
#include "sources/perf/names/vendor_table.h"

namespace pm {
namespace {

// For a core the CPU file comes first, since an old kernel passes on fields that it does not list.
// An uncore driver silently clears the bits beyond its own format.
std::string table_field_format(const std::string& key, const std::string& pmu,
                               const Encoding& encoding, Machine& machine) {
  if (key == "config" || key == "config1" || key == "config2") return key + ":0-63";
  std::string described = string_at(machine.model().file(), "pmus", pmu, "format", key);
  if (encoding.pmu == nullptr || (encoding.role() == PmuRole::core && !described.empty()))
    return described;
  return machine.pmus().read(*encoding.pmu, "format/" + key).value_or(described);
}

// Adds the entry's encoding for each instance of its PMU.
std::optional<Problem> encode_table_entry(const TableEvent& entry, const std::vector<Term>& more,
                                          std::vector<Encoding>& encodings, Machine& machine) {
  auto targets = machine.pmus_named(entry.pmu);
  if (is_core_pmu_name(entry.pmu) && machine.pmus().cores().empty() && encodings.empty()) {
    if (!has_value_at(machine.model().file(), "pmus", entry.pmu)) return no_hardware_pmu();
    // Only an open proves that there is no PMU.
    targets = {nullptr};
  }
  if (targets.empty()) return std::nullopt;
  if (!entry.flaw.empty())
    return Problem{entry.flaw, "write the event's terms yourself, as PMU/event=…,umask=…/"};

  Encoding encoding = make_encoding(PERF_TYPE_RAW, 0, targets[0]);
  encoding.counters = entry.counters;
  encoding.occupies = entry.occupies;
  try {
    set_table_terms(parse_terms(entry.terms), entry.pmu, encoding, machine);
  } catch (const UsageError& error) {
    return Problem{error.what(), "a newer kernel may know that field"};
  }
  set_table_terms(more, entry.pmu, encoding, machine);
  // Since Ice Lake a CHA has the cache states in its unit mask.
  const bool self_filtered =
      entry.pmu == "uncore_cha" &&
      table_field_format("filter_state", entry.pmu, encoding, machine).empty();
  if (entry.needs_filter && !self_filtered && encoding.attr.config1 == 0) {
    return Problem{"this event counts nothing without a filter, and its table gives none",
                   fmt::format("add the filter's term, as in {}/EVENT,{}=…/", entry.pmu,
                               is_core_pmu_name(entry.pmu) ? "offcore_rsp" : "filter_state")};
  }
  for (const Pmu* pmu : targets) {
    encoding.pmu = pmu;
    if (pmu != nullptr) encoding.attr.type = pmu->type;
    encodings.push_back(encoding);
  }
  return std::nullopt;
}

// A hybrid CPU's file may have an event for some kinds of core, and the vendor's table for all.
std::vector<TableEvent> find_model_events(std::string_view name, Machine& machine) {
  auto entries = machine.model().find_events(name);
  if (entries.empty() || same_event_name(entries[0].name, name) ||
      entries.size() >= std::max<std::size_t>(2, machine.pmus().cores().size()))
    return entries;
  for (TableEvent& other : machine.vendor_table().find(name, machine)) {
    if (std::ranges::count(entries, other.pmu, &TableEvent::pmu) == 0)
      entries.push_back(std::move(other));
  }
  return entries;
}

}  // namespace

Problem missing_pmu_problem(const std::string& pmu, Machine& machine) {
  if (!machine.has_pretended_cpu()) return absent_pmu(pmu);
  return {fmt::format("{} does not describe the PMU {}", machine.in_words(), pmu),
          "on such a machine, without --cpu, sysfs does"};
}

void set_table_terms(const std::vector<Term>& terms, const std::string& pmu, Encoding& encoding,
                     Machine& machine) {
  for (const Term& term : terms) {
    const std::string key = lowercase(term.key);
    if (key == "period" || key == "freq") continue;
    std::string format = table_field_format(key, pmu, encoding, machine);
    // The uncore drivers have three names for one field.
    for (const char* other : {"thresh", "threshold"}) {
      if (format.empty() && key == "cmask" && encoding.role() == PmuRole::uncore)
        format = table_field_format(other, pmu, encoding, machine);
    }
    const auto value = term.value ? parse_decimal_or_hex(*term.value) : 1;
    if (!value || !set_format_field(encoding.attr, format, *value)) {
      throw UsageError{
          fmt::format("the {} PMU cannot take {}={}", pmu, term.key, term.value.value_or("1")),
          "the format folder under /sys/bus/event_source/devices shows a PMU's terms"};
    }
  }
}

std::vector<TableEvent> find_table_events(std::string_view name, Machine& machine) {
  auto entries = find_model_events(name, machine);
  return entries.empty() ? machine.vendor_table().find(name, machine) : entries;
}

Event encode_table_events(const std::vector<TableEvent>& entries, Machine& machine,
                          const std::vector<Term>& more) {
  Event event;
  if (more.empty() && entries.size() == 1) event.canonical = entries[0].name;
  PerfEvent detail;
  for (const TableEvent& entry : entries) {
    event.problem = encode_table_entry(entry, more, detail.encodings, machine);
    // One kind of core's count must not pass for the sum.
    if (event.problem) break;
  }
  if (event.problem) {
    detail.encodings.clear();
  } else if (detail.encodings.empty()) {
    event.problem = missing_pmu_problem(entries[0].pmu, machine);
  }
  if (!is_core_pmu_name(entries[0].pmu)) event.scope = Scope::socket;
  event.detail = std::move(detail);
  return event;
}

std::optional<Event> resolve_table_event(std::string_view name, Machine& machine) {
  const std::string text = without_quotes(name);
  // The CPU file's names, with any modifiers, leave the vendor's table unread.
  for (const auto find : {find_model_events, find_table_events}) {
    // After a colon, a unit mask wins over a modifier.
    for (std::size_t end = text.size(); end != std::string::npos && end > 0;
         end = text.rfind(':', end - 1)) {
      const std::string_view modifiers = std::string_view{text}.substr(end);
      if (!modifiers.empty() && !are_modifiers(modifiers)) break;
      const auto entries = find(text.substr(0, end), machine);
      if (entries.empty()) continue;
      Event event = encode_table_events(entries, machine);
      apply_modifiers(modifiers, event);
      return event;
    }
  }
  return std::nullopt;
}

std::vector<EventInfo> list_table_events(Machine& machine) {
  std::vector<EventInfo> listed;
  for (const TableEvent& entry : machine.model().events())
    listed.push_back({entry.name, entry.description});
  for (const TableEvent& entry : machine.vendor_table().events(machine))
    listed.push_back({entry.name, entry.description});
  return listed;
}

std::string with_table_problem(const std::string& remedy, Machine& machine) {
  const auto& problem = machine.vendor_table().problem();
  if (!problem) return remedy;
  return remedy.empty() ? problem->text() : fmt::format("{} (and {})", remedy, problem->text());
}

}  // namespace pm
