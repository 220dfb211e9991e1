#include "report/compare/report.h"

#include "base/text.h"
#include "report/compare/tables.h"
#include "report/table/checks.h"
#include "report/table/fit.h"

namespace pm {
namespace {

std::string comparison_text(const Comparison& comparison, const Display& display) {
  ComparisonTables content{comparison, display.width};
  const ComparisonPlan& plan = comparison.plan;
  // A sweep's tables are made to fit. In another, only the interval leaves its row.
  const TableShape shape{.joined = {2, 3, 5}, .details = {4}, .ends_in_words = true};
  std::string text = "\n";
  for (const auto& [letter, words] : content.legend)
    text += fmt::format(" {}  {}\n", letter, styled(words, Style::bold, display.colour));
  text += " " + styled(content.runs, Style::dim, display.colour) + "\n";
  for (const std::string& failure : content.failures)
    text += "\n" + paragraph(" ", failure, display.width);
  text += checks_text(content.checks, display, content.footnotes);
  for (TextTable& table : content.tables) {
    text += "\n";
    if (!table.title.empty()) text += " " + styled(table.title, Style::bold, display.colour) + "\n";
    table.columns[0].gap = 1;
    text += plan.is_sweep() ? lay_out(table.columns, table.rows, display.colour)
                            : fitted_table(table.columns, table.rows, display, shape);
  }
  text += content.footnotes.text(display.width, display.colour);
  for (const std::string& note : content.notes) text += "\n" + paragraph(" ", note, display.width);
  return text + "\n";
}

std::string comparison_markdown(const Comparison& comparison) {
  ComparisonTables content{comparison, ComparisonTables::page_width};
  std::string text;
  for (const auto& [letter, words] : content.legend)
    text += fmt::format("- **{}**: {}\n", letter, markdown_text(words));
  text += markdown_paragraphs({content.runs}) + markdown_paragraphs(content.failures);
  text += markdown_table(checks_table(content.checks, content.footnotes));
  for (const TextTable& table : content.tables) text += markdown_table(table);
  return text + markdown_paragraphs(content.footnotes.sentences()) +
         markdown_paragraphs(content.notes);
}

}  // namespace

void write_comparison(const Comparison& comparison, Format format, Output& output) {
  const Display display = display_of(output);
  output.write(format == Format::json       ? comparison_json(comparison)
               : format == Format::csv      ? comparison_csv(comparison)
               : format == Format::html     ? comparison_html(comparison)
               : format == Format::markdown ? comparison_markdown(comparison)
                                            : comparison_text(comparison, display));
  output.flush();
}

}  // namespace pm
