// The listing of a program's application counters.
#include "report/listings/listing.h"
#include "report/text/footnotes.h"
#include "report/text/layout.h"

namespace pm {
namespace {

Fields app_counter_fields(const CounterDescription& counter) {
  return {{"name", counter.name},
          {"id", std::int64_t{counter.id}},
          {"scope", std::string{name_of(counter.scope)}},
          {"type", std::string{name_of(counter.type)}},
          {"help", counter.help}};
}

}  // namespace

Listing counter_listing(const ProgramCounters& program) {
  Listing listing = listing_of("counters", "pm.counters/1", program.counters, app_counter_fields);
  listing.notes = program.notes;
  listing.table = [&program](std::size_t width, bool colour) {
    std::vector<Row> rows;
    if (!program.counters.empty()) rows.emplace_back();
    for (const char* heading : {"id", "event", "scope", "type", "help"}) {
      if (!rows.empty()) rows[0].push_back({heading, Style::bold});
    }
    for (const CounterDescription& counter : program.counters) {
      rows.push_back({{std::to_string(counter.id)},
                      {"app::" + counter.name},
                      {name_of(counter.scope)},
                      {name_of(counter.type)},
                      {counter.help, Style::dim}});
    }
    std::vector<Column> columns{{Align::right, 1}, {}, {}, {}, {}};
    std::string text = lay_out(columns, rows, colour);
    for (const Note& note : program.notes) text += "\n" + paragraph(" ", note.text, width);
    return text;
  };
  return listing;
}

}  // namespace pm
