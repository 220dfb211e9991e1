#include "report/table/checks.h"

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

std::string checks_text(std::span<const Check> checks, const Display& display,
                        Footnotes& footnotes) {
  std::vector<Row> rows;
  for (const Check& check : checks) rows.push_back(check_row(check, footnotes));
  std::vector<Column> columns{{Align::left, 1}, {Align::left}, {Align::left, 3}};
  lay_out(columns, rows, false);
  std::string text = rows.empty() ? "" : "\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    text += lay_out(columns, {rows[i]}, display.colour);
    text += paragraph(std::string(columns[0].width + 3, ' '), checks[i].noise, display.width);
  }
  return text;
}

TextTable checks_table(std::span<const Check> checks, Footnotes& footnotes) {
  TextTable table{.columns = std::vector<Column>(4),
                  .rows = {Row{{"gate"}, {"condition"}, {"values"}}}};
  for (const Check& check : checks)
    table.rows.emplace_back(check_row(check, footnotes)).push_back({check.noise});
  return table;
}

}  // namespace pm
