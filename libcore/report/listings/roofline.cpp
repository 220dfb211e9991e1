// The listing of pm-bench roofline's ceilings.
#include "base/text.h"
#include "base/units.h"
#include "report/listings/kernels.h"

namespace pm {
namespace {

Fields ceiling_fields(const Ceiling& ceiling, const Roofline& roofline) {
  return {{"name", ceiling.name},
          {"threads", std::uint64_t{ceiling.cpus.size()}},
          {"value", ceiling.value ? FieldValue{*ceiling.value} : nullptr},
          {"unit", ceiling.unit},
          {"reason", reason_field(ceiling.problem)},
          {"disturbed", ceiling.disturbed},
          {"working_set_bytes",
           ceiling.working_set_bytes > 0 ? FieldValue{ceiling.working_set_bytes} : Absent{}},
          {"cpus", format_cpu_list(ceiling.cpus)},
          {"vectors", roofline.vectors},
          {"fma", roofline.fma}};
}

// `peak` is the double-precision rate of the same threads.
Row ceiling_row(const Ceiling& ceiling, double peak, Footnotes& footnotes) {
  Row row{{ceiling.name}, {std::to_string(ceiling.cpus.size())}};
  if (!ceiling.value) {
    row.insert(row.end(), {{"unavailable", Style::dim}, {footnotes.mark(*ceiling.problem)}});
    return row;
  }
  const Scaled rate = scale_for_reading(*ceiling.value, ceiling.unit);
  row.insert(row.end(), {{rate.number}, {rate.unit}, {}, {}});
  if (ceiling.working_set_bytes > 0) {
    const Scaled size = scale_for_reading(static_cast<double>(ceiling.working_set_bytes), "B");
    row[4] = {size.number + " " + size.unit};
    row[5] = {fmt::format("{:.2f} FLOP/B", peak / *ceiling.value)};
  }
  if (ceiling.disturbed) row.push_back({"disturbed", Style::warning});
  return row;
}

std::string roofline_table(const Roofline& roofline, const Display& display) {
  std::vector<Column> columns{{Align::left, 1}, {Align::right}, {Align::right}, {Align::left, 1},
                              {Align::right},   {Align::right}, {Align::left}};
  std::vector<Row> rows{heading_row({"ceiling", "threads", "peak", "", "working set", "ridge"})};
  Footnotes footnotes;
  double peak = 0;
  for (const Ceiling& ceiling : roofline.ceilings) {
    if (ceiling.name == "flops.dp") {
      if (peak > 0) rows.emplace_back();
      peak = ceiling.value.value_or(0);
    }
    rows.push_back(ceiling_row(ceiling, peak, footnotes));
  }
  std::string text =
      fmt::format(" {}, {} {} FMA\n\n", styled(roofline.cpu_name, Style::bold, display.colour),
                  roofline.vectors, roofline.fma ? "with" : "without");
  text += fitted_table(columns, rows, display, {.name_columns = 2, .ends_in_words = true}) +
          footnotes.text(display.width, display.colour) + "\n";
  text += paragraph(" ",
                    "Bandwidths are for reading. Code with fewer double-precision operations per "
                    "byte than a level's ridge is limited by that level.",
                    display.width);
  return text + note_paragraphs(roofline.notes, display.width);
}

}  // namespace

Listing roofline_listing(const Roofline& roofline) {
  Listing listing = listing_of("ceilings", "pm.roofline/1", roofline.ceilings,
                               [&](const Ceiling& each) { return ceiling_fields(each, roofline); });
  listing.notes = roofline.notes;
  listing.table = std::bind_front(roofline_table, std::cref(roofline));
  return listing;
}

}  // namespace pm
