// The listing of a program's application counters.
#include "report/listings/listing.h"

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
  listing.table = [&program](const Display& display) {
    std::vector<Row> rows;
    if (!program.counters.empty())
      rows.push_back(heading_row({"id", "event", "scope", "type", "help"}));
    for (const CounterDescription& counter : program.counters) {
      rows.push_back({{std::to_string(counter.id)},
                      {"app::" + counter.name},
                      {name_of(counter.scope)},
                      {name_of(counter.type)},
                      {counter.help, Style::dim}});
    }
    std::vector<Column> columns{{Align::right, 1}, {}, {}, {}, {}};
    return fitted_table(columns, rows, display, {.name_columns = 2, .ends_in_words = true}) +
           note_paragraphs(program.notes, display.width);
  };
  return listing;
}

}  // namespace pm
