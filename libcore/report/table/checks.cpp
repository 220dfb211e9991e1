#include "report/table/checks.h"

#include <algorithm>
#include <tuple>

#include "report/table/fit.h"

namespace pm {
namespace {

Row check_row(const Check& check, Footnotes& footnotes) {
  const Value& held = check.held;
  return {check_verdict(check),
          {"--fail-if " + check.condition},
          {held.available() ? check.detail : footnotes.mark(*held.problem), Style::dim}};
}

}  // namespace

Cell check_verdict(const Check& check) {
  if (!check.held.available()) return {"ERROR", Style::bad};
  if (check.undecided) return {"undecided", Style::warning};
  return check.failed() ? Cell{"FAIL", Style::bad} : Cell{"pass", Style::good};
}

std::vector<Check> failures_first(std::span<const Check> checks) {
  std::vector<Check> sorted{checks.begin(), checks.end()};
  std::ranges::stable_sort(sorted, std::greater{}, [](const Check& check) {
    return std::tuple{!check.held.available(), check.failed(), check.undecided};
  });
  return sorted;
}

std::string checks_text(std::span<const Check> checks, const Display& display,
                        Footnotes& footnotes) {
  const std::vector<Check> sorted = failures_first(checks);
  std::vector<Row> rows;
  rows.reserve(sorted.size());
  for (const Check& check : sorted) rows.push_back(check_row(check, footnotes));
  std::vector<Column> columns{{Align::left, 1}, {Align::left}, {Align::left, 3}};
  lay_out(columns, rows, false);
  const std::string indent(columns[0].width + 3, ' ');
  const bool is_too_wide = display.is_terminal &&
                           indent.size() + columns[1].width + 3 + columns[2].width > display.width;
  std::string text = rows.empty() ? "" : "\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    if (is_too_wide) {
      text += fitted_table({columns[0], {}}, {{row[0], row[1]}}, display, {.ends_in_words = true});
      text += paragraph(indent, row[2].text, display.width);
    } else {
      text += lay_out(columns, {row}, display.colour);
    }
    text += paragraph(indent, sorted[i].noise, display.width);
  }
  return text;
}

TextTable checks_table(std::span<const Check> checks, Footnotes& footnotes) {
  TextTable table{.columns = std::vector<Column>(4),
                  .rows = {Row{{"gate"}, {"condition"}, {"values"}}}};
  for (const Check& check : failures_first(checks))
    table.rows.emplace_back(check_row(check, footnotes)).push_back({check.noise});
  return table;
}

}  // namespace pm
