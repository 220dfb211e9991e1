#include "report/listings/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "report/data/json.h"
#include "report/data/stat_fields.h"
#include "report/listings/listing.h"
#include "report/table/text.h"

namespace pm {
namespace {

Fields compared_fields(const Comparison& comparison, const Compared& item) {
  const Definition& definition = item.definition;
  const bool known = item.mean.available();
  const auto mean = [&](const Value& value) {
    return known ? number_field(value.number, definition) : nullptr;
  };
  return {{"name", definition.name},
          {"group", unless_empty(definition.group)},
          {"command", comparison.commands[item.command]},
          {"ratio", number_or_null(item.ratio.ratio)},
          {"ratio_low", number_or_null(item.ratio.low)},
          {"ratio_high", number_or_null(item.ratio.high)},
          {"significant", item.ratio.significant},
          {"confidence", known ? FieldValue{item.confidence} : FieldValue{}},
          {"runs", std::uint64_t{item.values.size()}},
          {"mean", mean(item.mean)},
          {"first_mean", mean(item.first_mean)},
          {"unit", unless_empty(definition.unit)},
          {"status", std::string{status_names.at(static_cast<std::size_t>(item.mean.status))}},
          {"coverage", coverage_field(item.mean)},
          {"user_only", only_if(definition.user_only)},
          {"reason", known ? FieldValue{} : item.mean.problem->text()},
          {"region", unless_empty(item.part.region)},
          {"whole_process", only_if(item.part.whole_process)}};
}

std::string comparison_json(const Comparison& comparison) {
  Json json = json_object({{"schema", std::string{"pm.compare/1"}},
                           {"commands", comparison.commands},
                           {"runs", std::uint64_t{comparison.runs}},
                           {"warmup", std::uint64_t{comparison.warmup_runs}},
                           {"notes", texts_of(comparison.notes)}});
  json["machine"] = json_object(machine_fields(comparison.machine));
  for (const Compared& item : comparison.items) {
    Json entry = json_object(compared_fields(comparison, item));
    for (const auto& [key, numbers] :
         {std::pair{"values", &item.values}, {"first_values", &item.first_values}}) {
      Json& list = entry[key] = Json::array();
      for (const Number number : *numbers)
        list.push_back(json_object({{"value", number_field(number, item.definition)}})["value"]);
    }
    // A reader of the first release expects one entry in "comparisons" for each name and command.
    json[item.part.is_all() ? "comparisons" : "regions"].push_back(std::move(entry));
  }
  return json_text(json, 2) + "\n";
}

std::string command_letter(std::size_t command) {
  return command < 26 ? std::string(1, static_cast<char>('A' + command))
                      : fmt::format("#{}", command + 1);
}

// With enough decimals that a real difference does not read as 1.000.
std::string ratio_text(double value, const PairedRatio& ratio) {
  if (std::abs(value) >= 1e6) return fmt::format("{:.3g}", value);
  int decimals = 3;
  double distance = ratio.significant ? std::abs(ratio.ratio.value_or(0) - 1) : 1;
  if (value != 0) distance = std::min(distance, std::abs(value));
  for (; distance < 0.005 && decimals < 9; distance *= 10) ++decimals;
  return fmt::format("{:.{}f}", value, decimals);
}

Cell verdict_cell(const Compared& item) {
  const auto& ratio = item.ratio.ratio;
  if (item.values.size() < least_rounds_to_judge) return {"too few runs", Style::dim};
  if (item.values == item.first_values) return {"the same", Style::dim};
  const bool steady = std::ranges::min(item.values) == std::ranges::max(item.values) &&
                      std::ranges::min(item.first_values) == std::ranges::max(item.first_values);
  if (!item.ratio.significant) return {steady ? "too few runs" : "within noise", Style::dim};
  const bool more =
      ratio && item.first_mean.number > 0 ? *ratio > 1 : item.mean.number > item.first_mean.number;
  if (!item.definition.is_elapsed()) return {more ? "higher" : "lower", Style::bold};
  return more ? Cell{"slower", Style::bad} : Cell{"faster", Style::good};
}

Row compared_row(const Compared& item, Footnotes& footnotes) {
  const Definition definition = with_all_digits(item.definition);
  const Cell label{(item.part.is_all() ? "" : "  ") +
                   GroupedName{definition.group, definition_label(definition)}.qualified()};
  if (!item.mean.available())
    return {
        label, {}, {"unavailable", Style::dim}, {footnotes.mark(*item.mean.problem), Style::dim}};
  const PairedRatio& ratio = item.ratio;
  const std::string about = item.mean.status == Status::estimated ? "~" : "";
  return {label,
          value_cell({.value = item.first_mean}, definition),
          value_cell({.value = item.mean}, definition),
          {ratio.ratio ? about + ratio_text(*ratio.ratio, ratio) : "-"},
          {ratio.low && ratio.high
               ? ratio_text(*ratio.low, ratio) + " to " + ratio_text(*ratio.high, ratio)
               : "-"},
          verdict_cell(item),
          {definition.user_only ? "(user space)" : "", Style::dim},
          {definition.caveat.empty() ? "" : footnotes.mark({definition.caveat}), Style::dim}};
}

// A region that only one command has needs one row to say so.
bool is_worth_a_row(const Compared& item) {
  const Definition& definition = item.definition;
  if (definition.is_call_count()) return item.values != item.first_values;
  if (item.mean.available()) return true;
  return !definition.beside &&
         (item.part.is_all() || definition.is_elapsed() || !item.is_one_sided);
}

std::string comparison_table(const Comparison& comparison, std::size_t width, bool colour) {
  std::string text = "\n";
  for (std::size_t i = 0; i < comparison.commands.size(); ++i)
    text += fmt::format(" {}  {}\n", command_letter(i),
                        styled(comparison.commands[i], Style::bold, colour));
  text +=
      " " +
      styled(fmt::format("{} of each, in random order{}", count_with_noun(comparison.runs, "run"),
                         comparison.warmup_runs == 0
                             ? ""
                             : fmt::format(", after {} to warm up", comparison.warmup_runs)),
             Style::dim, colour) +
      "\n";
  Footnotes footnotes;
  std::vector<Row> rows;
  std::size_t command = 0;
  Part part;
  for (const Compared& item : comparison.items) {
    if (std::exchange(command, item.command) != item.command) {
      const std::string letter = command_letter(command);
      rows.emplace_back();
      rows.push_back(heading_row({"", "A", letter, letter + " / A", "interval"}));
    }
    if (std::exchange(part, item.part) != item.part && !part.is_all())
      rows.insert(rows.end(), {Row{}, Row{{part.region + region_marks(part), Style::bold}}});
    if (is_worth_a_row(item)) rows.push_back(compared_row(item, footnotes));
  }
  std::vector<Column> columns{{Align::left, 1}, {Align::right}, {Align::right}, {Align::right},
                              {Align::right},   {Align::left},  {Align::left},  {Align::left, 1}};
  text += lay_out(columns, rows, colour);
  text += footnotes.text(width, colour);
  const char* method =
      "For values above zero, a ratio is the geometric mean of the rounds' ratios. The intervals "
      "hold all together, with 95 % confidence.";
  if (comparison.runs >= least_rounds_to_judge) text += "\n" + paragraph(" ", method, width);
  return text + note_paragraphs(comparison.notes, width) + "\n";
}

}  // namespace

void write_comparison(const Comparison& comparison, Format format, Output& output) {
  if (format == Format::json) {
    output.write(comparison_json(comparison));
    return output.flush();
  }
  Listing listing = listing_of("", "", comparison.items, [&](const Compared& item) {
    return compared_fields(comparison, item);
  });
  listing.table = std::bind_front(comparison_table, std::cref(comparison));
  write_listing(listing, format, output);
}

}  // namespace pm
