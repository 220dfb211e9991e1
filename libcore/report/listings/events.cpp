// The listings of events, their sources and their encodings.
#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "report/listings/listing.h"

namespace pm {
namespace {

Fields event_fields(const EventEntry& entry) {
  return {{"name", entry.info.name},
          {"source", std::string{entry.source->name}},
          {"description", entry.info.description},
          {"unit", entry.info.unit},
          {"available", !entry.problem},
          {"reason", reason_field(entry.problem)},
          {"user_only", entry.user_only},
          {"aliases", entry.info.aliases}};
}

bool is_tracepoint(const EventEntry& entry) { return !entry.info.probe_instead.empty(); }

// What the events of one folded line start with: a tracepoint's subsystem, or a sensor that has an
// event for each device. Empty for any other event.
std::string folding_prefix(const EventEntry& entry) {
  const std::string& name = entry.info.name;
  if (is_tracepoint(entry)) return name.substr(0, name.find(':') + 1);
  return entry.source->names_devices ? name.substr(0, name.find(':', name.find("::") + 2) + 1) : "";
}

std::string events_table(const EventInventory& inventory, bool folded, const Display& display) {
  // A few long native names must not push every description aside.
  constexpr std::size_t name_columns = 30;
  const auto& events = inventory.events;
  std::string text;
  Footnotes footnotes;
  for (auto entry = events.begin(); entry != events.end();) {
    if (entry == events.begin() || entry->source != (entry - 1)->source)
      text += "\n" + styled(std::string{entry->source->name}, Style::bold, display.colour) + "\n";
    std::string name = entry->info.name;
    std::string description = entry->info.description;
    if (!entry->info.unit.empty())
      description += fmt::format("{}[{}]", description.empty() ? "" : " ", entry->info.unit);
    auto next = entry + 1;
    if (const std::string prefix = folded ? folding_prefix(*entry) : ""; !prefix.empty()) {
      next = std::find_if(entry, events.end(), [&](const EventEntry& other) {
        return !other.info.name.starts_with(prefix);
      });
      name = prefix + "*";
      description = count_with_noun(static_cast<std::size_t>(next - entry),
                                    is_tracepoint(*entry) ? "tracepoint" : "device");
    }
    if (!entry->info.aliases.empty())
      description += " (also " + join(entry->info.aliases, ", ") + ")";
    if (entry->user_only) description += " (user space only)";
    if (entry->problem)
      description = fmt::format("unavailable {} {}", footnotes.mark(*entry->problem), description);
    const Style style = entry->problem ? Style::dim : Style::plain;
    text += fitted_table({{Align::left, 2, name_columns}, {}},
                         {{{name, style}, {description, style}}}, display, {.ends_in_words = true});
    entry = next;
  }
  const auto available =
      std::ranges::count_if(events, [](const EventEntry& entry) { return !entry.problem; });
  text += footnotes.text(display.width, display.colour);
  for (const Note& note : inventory.notes) text += "\n" + paragraph("", note.text, display.width);
  if (events.empty())
    return (text + "\nNo event that counts here matches. --all adds those that do not count.\n")
        .substr(1);
  const auto count = static_cast<std::size_t>(available);
  const std::string rest = count < events.size()
                               ? fmt::format(" of {}.", with_thousands(events.size()))
                               : ". --all adds any that are not, with the reasons.";
  return text.substr(1) + "\n" +
         paragraph("", with_thousands(count) + " available" + rest, display.width);
}

std::string state_of(const SourceEntry& source) {
  return !source.is_usable()               ? "unavailable"
         : source.available < source.known ? "partial"
                                           : "available";
}

Fields source_fields(const SourceEntry& source) {
  return {{"name", std::string{source.source->name}},
          {"description", source.description},
          {"state", state_of(source)},
          {"available", source.is_usable()},
          {"events", std::uint64_t{source.available}},
          {"known_events", std::uint64_t{source.known}},
          {"reason", reason_field(source.problem)}};
}

Fields encoding_fields(const KernelEvent& event) {
  return {{"name", event.name},
          {"for", event.asked},
          {"pmu", event.pmu},
          {"type", std::uint64_t{event.type}},
          {"config", fmt::format("{:#x}", event.config)},
          {"config1", fmt::format("{:#x}", event.config1)},
          {"config2", fmt::format("{:#x}", event.config2)},
          {"user", event.user},
          {"kernel", event.kernel}};
}

}  // namespace

Listing event_listing(const EventInventory& inventory, bool folded) {
  Listing listing = listing_of("events", "pm.events/1", inventory.events, event_fields);
  listing.notes = inventory.notes;
  listing.table = std::bind_front(events_table, std::cref(inventory), folded);
  return listing;
}

Listing source_listing(const std::vector<SourceEntry>& sources) {
  Listing listing = listing_of("sources", "pm.sources/1", sources, source_fields);
  listing.table = [&sources](const Display& display) {
    Footnotes footnotes;
    std::vector<Row> rows{heading_row({"source", "state", "events"})};
    for (const SourceEntry& source : sources) {
      rows.push_back(
          {{std::string{source.source->name}},
           {state_of(source) + (source.problem ? " " + footnotes.mark(*source.problem) : ""),
            source.problem ? Style::warning : Style::good},
           {fmt::format("{} of {}", with_thousands(source.available),
                        with_thousands(source.known))},
           {source.description}});
    }
    std::vector<Column> columns{{Align::left, 1}, {}, {Align::right}, {}};
    return fitted_table(columns, rows, display, {.ends_in_words = true}) +
           footnotes.text(display.width, display.colour);
  };
  return listing;
}

Listing encoding_listing(const std::vector<KernelEvent>& events) {
  Listing listing = listing_of("events", "pm.encode/1", events, encoding_fields);
  listing.table = [&events](const Display& display) {
    std::vector<Row> rows{
        heading_row({"event", "pmu", "type", "config", "config1", "counts in", "for"})};
    for (const KernelEvent& event : events) {
      rows.push_back({{event.name},
                      {event.pmu},
                      {std::to_string(event.type)},
                      {fmt::format("{:#x}", event.config)},
                      {fmt::format("{:#x}", event.config1)},
                      {event.user && event.kernel ? "user, kernel"
                       : event.user               ? "user"
                       : event.kernel             ? "kernel"
                                                  : "hypervisor"},
                      {event.asked == event.name ? "" : event.asked}});
    }
    std::vector<Column> columns{
        {Align::left, 1}, {}, {Align::right}, {Align::right}, {Align::right}, {}, {}};
    return fitted_table(columns, rows, display, {.ends_in_words = true});
  };
  return listing;
}

}  // namespace pm
