#include "sources/perf/tables.h"

#include "os/text.h"
#include "pm/error.h"
#include "sources/event_list.h"
#include "sources/perf/diagnosis.h"
#include "sources/perf/modifiers.h"

namespace pm {
namespace {

// The CPU file's formats come first: an old kernel's can lack a field, or a whole PMU.
void encode_table_terms(const TableEvent& entry, const std::vector<Term>& more, Encoding& encoding,
                        Machine& machine) {
  auto terms = parse_terms(entry.terms);
  terms.insert(terms.end(), more.begin(), more.end());
  for (const Term& term : terms) {
    const std::string key = lowercase(term.key);
    if (key == "period" || key == "freq") continue;
    std::string format = machine.model().file()["pmus"][entry.pmu]["format"][key].text;
    if (key == "config" || key == "config1" || key == "config2") format = key + ":0-63";
    if (format.empty() && encoding.pmu != nullptr)
      format = machine.pmus().read(*encoding.pmu, "format/" + key).value_or("");
    const auto value = term.value ? parse_decimal_or_hex(*term.value) : 1;
    if (!value || !set_format_field(encoding.attr, format, *value)) {
      throw UsageError{fmt::format("the {} PMU cannot take {}={}", entry.pmu, term.key,
                                   term.value.value_or("1")),
                       "the format folder under /sys/bus/event_source/devices shows a PMU's terms"};
    }
  }
}

}  // namespace

std::vector<TableEvent> find_table_events(std::string_view name, Machine& machine) {
  return machine.model().find_events(name);
}

Event encode_table_events(const std::vector<TableEvent>& entries, Machine& machine,
                          const std::vector<Term>& more) {
  Event event;
  if (more.empty() && entries.size() == 1) event.canonical = entries[0].name;
  PerfEvent detail;
  const bool core = entries[0].pmu.starts_with("cpu");
  for (const TableEvent& entry : entries) {
    auto targets = machine.pmus_named(entry.pmu);
    // Only an open proves that there is no PMU.
    if (core && machine.pmus().cores().empty() && detail.encodings.empty()) targets = {nullptr};
    for (const Pmu* pmu : targets) {
      Encoding encoding =
          make_encoding(pmu == nullptr ? std::uint32_t{PERF_TYPE_RAW} : pmu->type, 0, pmu);
      encoding.counters = entry.counters;
      encoding.occupies = entry.occupies;
      if (pmu != nullptr || machine.model().file()["pmus"][entry.pmu])
        encode_table_terms(entry, more, encoding, machine);
      detail.encodings.push_back(encoding);
    }
  }
  if (detail.encodings.empty()) event.problem = absent_pmu(entries[0].pmu);
  if (!core) event.scope = Scope::socket;
  event.detail = std::move(detail);
  return event;
}

std::optional<Event> resolve_table_event(std::string_view name, Machine& machine) {
  const std::string text = without_quotes(name);
  // After a colon, a unit mask wins over a modifier.
  for (std::size_t end = text.size(); end != std::string::npos && end > 0;
       end = text.rfind(':', end - 1)) {
    const std::string_view modifiers = std::string_view{text}.substr(end);
    if (!modifiers.empty() && !are_modifiers(modifiers)) break;
    const auto entries = find_table_events(text.substr(0, end), machine);
    if (entries.empty()) continue;
    Event event = encode_table_events(entries, machine);
    apply_modifiers(modifiers, event);
    return event;
  }
  return std::nullopt;
}

std::vector<Offer> table_offers(Machine& machine) {
  std::vector<Offer> offers;
  for (const TableEvent& entry : machine.model().events())
    offers.push_back({entry.name, entry.description});
  return offers;
}

}  // namespace pm
