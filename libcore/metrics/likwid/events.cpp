#include "metrics/likwid/events.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "metrics/likwid/options.h"
#include "pm/error.h"
#include "sources/perf/names/modifiers.h"
#include "sources/perf/names/tables.h"

namespace pm {
namespace {

bool is_likwid_core_counter(std::string_view counter) {
  const std::string name = lowercase(counter);
  return matches_glob("pmc[0-9]*", name) || matches_glob("fixc[0-9]*", name);
}

Event likwid_refusal(Problem problem) {
  return {.source = &source_traits::perf, .detail = PerfEvent{}, .problem = std::move(problem)};
}

std::vector<Encoding> encodings_of(const Event& event) {
  const auto* detail = std::any_cast<PerfEvent>(&event.detail);
  return detail == nullptr ? std::vector<Encoding>{} : detail->encodings;
}

bool counts_on(const Event& event, PmuRole role) {
  const auto encodings = encodings_of(event);
  return !encodings.empty() && encodings[0].role() == role;
}

// An entry of groups/likwid is a string of terms, or an object that has them.
Event encode_spelling(const Json& spelling, const std::string& pmu, const LikwidOptions& options,
                      Machine& machine) {
  const TableEvent entry{
      .pmu = pmu,
      .terms = spelling.is_object() ? string_at(spelling, "terms") : string_at(spelling),
      .counters = counter_mask(string_at(spelling, "counters")),
      .needs_filter = has_value_at(spelling, "needs_filter")};
  Event event = encode_table_events({entry}, machine, options.terms);
  event.source = &source_traits::perf;
  return event;
}

// Resolves one of pm's own event names, and sets the fields that LIKWID's options name.
std::optional<Event> resolve_with_options(const std::string& name, const LikwidOptions& options,
                                          Catalog& catalog) {
  Events events = catalog.resolve(name);
  if (events.empty()) return std::nullopt;
  if (events.size() > 1) throw UsageError{"it names several events", "leave the wildcard out"};
  Event& event = events[0];
  if (options.terms.empty() || event.problem) return event;
  event.canonical.clear();
  const auto refuse = [&] {
    throw UsageError{fmt::format("{} has no field for the option {}", name, options.terms[0].key),
                     "name one of the CPU's own events"};
  };
  if (encodings_of(event).empty()) refuse();
  for (Encoding& encoding : perf_detail(event).encodings) {
    // The config of a generic event, such as cycles, is an index and has no fields to set.
    if (encoding.attr.type < PERF_TYPE_MAX && encoding.attr.type != PERF_TYPE_RAW) refuse();
    set_table_terms(options.terms, encoding.pmu == nullptr ? "cpu" : pmu_base_name(*encoding.pmu),
                    encoding, catalog.machine());
  }
  return event;
}

std::optional<LikwidEvent> resolve_in_box(const std::string& name, const LikwidBox& box,
                                          const LikwidOptions& options, Machine& machine) {
  const Json& kind = *box.kind;
  LikwidEvent result;
  if (const Json& spelling = find_likwid_spelling(kind, name); !spelling.is_null()) {
    result.event = encode_spelling(spelling, string_at(kind, "pmu"), options, machine);
  } else {
    const auto entries = find_table_events(string_at(kind, "prefix") + name, machine);
    if (entries.empty() || entries[0].pmu != string_at(kind, "pmu")) return std::nullopt;
    result.event = encode_table_events(entries, machine, options.terms);
    result.event.source = &source_traits::perf;
  }
  result.event.canonical.clear();
  if (result.event.problem) return result;
  result.units_of_kind = perf_detail(result.event).encodings.size();
  const auto& own = result.units = pmus_of_box(box, machine);
  std::erase_if(perf_detail(result.event).encodings, [&](const Encoding& encoding) {
    return std::ranges::count(own, encoding.pmu) == 0;
  });
  if (own.empty()) {
    result.box_is_absent = true;
    result.event.problem = {
        fmt::format("{} has no box {}{}", machine.in_words(), box.name, box.number.value_or(0))};
  }
  return result;
}

Event resolve_spelling(const Json& spelling, const LikwidOptions& options, Catalog& catalog) {
  if (has_value_at(spelling, "unavailable"))
    return likwid_refusal({string_at(spelling, "unavailable"), string_at(spelling, "remedy")});
  if (!has_value_at(spelling, "event") ||
      (has_value_at(spelling, "terms") && !options.terms.empty()))
    return encode_spelling(spelling, "cpu", options, catalog.machine());
  const std::string ours = string_at(spelling, "event");
  try {
    if (auto event = resolve_with_options(ours, options, catalog)) return std::move(*event);
  } catch (const UsageError&) {
    if (!options.terms.empty()) throw;
  }
  const Machine& machine = catalog.machine();
  return likwid_refusal({fmt::format("{} does not have {}", machine.in_words(), ours),
                         machine.has_pretended_cpu()
                             ? "on such a machine, without --cpu, sysfs may"
                             : "virtual machines and older kernels may lack it"});
}

// The counter's name may be empty.
std::optional<LikwidEvent> find_likwid_event(const GroupCounter& counter,
                                             const LikwidSpellings& spellings, Catalog& catalog) {
  const Json& spelling = spellings.event(counter.event);
  const auto box = counter.name.empty() && spelling.is_null()
                       ? spellings.box_of_event(counter.event)
                       : spellings.box_of_counter(counter.name);
  const LikwidOptions options = parse_likwid_options(counter.options, box ? box->kind : nullptr);
  if (box) return resolve_in_box(counter.event, *box, options, catalog.machine());

  LikwidEvent result{.share_of = string_at(spelling, "share_of")};
  if (!spelling.is_null()) {
    result.event = resolve_spelling(spelling, options, catalog);
  } else if (auto event = counter.name.empty()
                              ? std::nullopt
                              : resolve_with_options(counter.event, options, catalog)) {
    result.event = std::move(*event);
  } else {
    return std::nullopt;
  }
  if (counter.name.empty()) return result;
  // A box that we do not know must not get a core's event of the same name, or all boxes' sum.
  const bool core = counts_on(result.event, PmuRole::core);
  const bool guessed = core ? result.share_of.empty() && !is_likwid_core_counter(counter.name)
                            : spelling.is_null() && counts_on(result.event, PmuRole::uncore);
  if (guessed && !contains(counter.event, "/")) return std::nullopt;
  if (!core) return result;
  // On a counter, an event counts what it does in LIKWID: user space, unless it has KERNEL.
  const perf_event_attr attr = encodings_of(result.event)[0].attr;
  if (options.kernel) {
    perf_detail(result.event).needs_kernel = true;
  } else if (attr.exclude_user == 0 && attr.exclude_kernel == 0 &&
             !perf_detail(result.event).needs_kernel) {
    apply_modifiers("u", result.event);
    result.event.user_only = true;
  }
  return result;
}

}  // namespace

std::string likwid_event_name(const GroupCounter& counter) {
  std::vector<std::string> parts{counter.event, counter.name};
  parts.insert(parts.end(), counter.options.begin(), counter.options.end());
  return join(parts, ":");
}

std::optional<LikwidEvent> resolve_likwid_counter(const GroupCounter& counter,
                                                  const LikwidSpellings& spellings,
                                                  Catalog& catalog) {
  auto result = find_likwid_event(counter, spellings, catalog);
  if (!result) return std::nullopt;
  Event& event = result->event;
  event.name = likwid_event_name(counter);
  event.grouping.reset();
  // Groups share a core's event, whichever counter each puts it on.
  if (event.canonical.empty() && is_likwid_core_counter(counter.name))
    event.canonical = likwid_event_name({"PMC", counter.event, counter.options});
  return result;
}

bool names_likwid_counter(const std::string& name) {
  const auto parts = split(name, ':');
  if (parts.size() < 2 || !is_identifier(parts[0])) return false;
  const std::string counter{parts[1]};
  // Tracepoints are in lower case, and unit masks do not look like this.
  return lowercase(counter) != counter &&
         (is_likwid_core_counter(counter) || matches_glob("?box[0-9]*c[0-9]", counter) ||
          matches_glob("?boxfix", counter));
}

Events resolve_likwid_name(const std::string& name, Catalog& catalog) {
  const auto parts = split(name, ':');
  if (!is_identifier(parts[0]) || contains(name, "::")) return {};
  const std::string_view rest = std::string_view{name}.substr(parts[0].size());
  const bool on_counter = !rest.empty() && !are_modifiers(rest);
  if (on_counter && !is_identifier(parts[1])) return {};
  GroupCounter counter{.event = std::string{parts[0]}};
  if (on_counter) {
    counter.name = parts[1];
    counter.options.assign(parts.begin() + 2, parts.end());
  }
  const LikwidSpellings spellings{catalog.machine()};
  const bool known_counter = is_likwid_core_counter(counter.name) ||
                             spellings.box_of_counter(counter.name) ||
                             matches_glob("pwr[0-9]", counter.name);
  if (on_counter && !known_counter) return {};
  try {
    auto result = resolve_likwid_counter(counter, spellings, catalog);
    if (!result) return {};
    if (!result->share_of.empty()) {
      throw UsageError{"for LIKWID it is a share of all slots, and no count",
                       "use it in a group file, or -g TMA"};
    }
    Event& event = result->event;
    event.name = name;
    if (!on_counter && !rest.empty()) {
      if (!event.source->uses_perf_event)
        throw UsageError{"it takes no modifier", "leave the modifier out"};
      apply_modifiers(rest, event);
      const auto encodings = encodings_of(event);
      event.user_only = counts_on(event, PmuRole::core) && encodings[0].attr.exclude_kernel != 0 &&
                        encodings[0].attr.exclude_user == 0;
    }
    return {std::move(event)};
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("cannot use event '{}': {}", name, error.what()), error.remedy()};
  }
}

}  // namespace pm
