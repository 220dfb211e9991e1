#include "report/table/spread.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/table/ranks.h"

namespace pm {
namespace {

std::string amount_text(const Value& value, const Definition& definition) {
  return value_cell({.value = value}, definition).text;
}

}  // namespace

std::string change_text(const Record& record) {
  const auto change = record.change();
  if (!change) return record.value.available() ? "from 0" : "";
  if (*change == 0) return "0 %";
  const double percent = *change * 100;
  const bool estimated =
      record.value.status == Status::estimated || record.baseline->status == Status::estimated;
  return (estimated ? "~" : "") + (std::abs(percent) < 0.005 ? fmt::format("{:+.1g} %", percent)
                                                             : fmt::format("{:+.2f} %", percent));
}

SpreadColumns::SpreadColumns(const RecordSet& totals, const Outcome& outcome)
    : baseline_{!outcome.baseline.empty()} {
  for (const Record& record : totals.records) {
    spread_ = spread_ || (record.spread && record.spread->stddev);
    balance_ = balance_ || (record.balance && record.balance->count > 1);
    baseline_ = baseline_ || record.baseline;
  }
}

std::vector<Column> SpreadColumns::columns() const {
  return std::vector<Column>(headings().size(), Column{Align::right});
}

Row SpreadColumns::headings() const {
  Row row;
  if (spread_) row = {{"95 % CI"}, {"stddev"}, {"min"}, {"max"}};
  for (std::string& heading : balance_ ? balance_headings() : std::vector<std::string>{})
    row.push_back({std::move(heading)});
  if (baseline_) row.insert(row.end(), {{"baseline"}, {"change"}});
  for (Cell& cell : row) cell.style = Style::bold;
  return row;
}

Row SpreadColumns::cells(const Record& record, const Definition& definition) const {
  Row row(spread_ ? 4 : 0);
  if (const auto& spread = record.spread; spread_ && spread) {
    const auto text = [&](Number number) { return amount_text(counted(number), definition); };
    if (spread->ci95) row[0] = {"± " + text(*spread->ci95)};
    if (spread->stddev) row[1] = {text(*spread->stddev), Style::dim};
    row[2] = {text(spread->min), Style::dim};
    row[3] = {text(spread->max), Style::dim};
  }
  for (std::string& text :
       balance_ ? balance_texts(record, definition) : std::vector<std::string>{})
    row.push_back({std::move(text)});
  if (baseline_ && record.baseline) {
    row.push_back({amount_text(*record.baseline, definition), Style::dim});
    row.push_back({change_text(record)});
  }
  row.resize(headings().size());
  return row;
}

std::string series_text(const Header& header, const Outcome& outcome, const Display& display) {
  std::vector<std::string> parts;
  if (std::string job = job_text(header, outcome); !job.empty()) parts.push_back(std::move(job));
  if (const std::size_t runs = outcome.runs.size(); runs > 0)
    parts.push_back(runs == 1 ? "1 run, so no spread" : fmt::format("{} runs", runs));
  if (outcome.warmup_runs > 0)
    parts.push_back(fmt::format("after {} to warm up", outcome.warmup_runs));
  if (!outcome.baseline.empty())
    parts.push_back("against " + (outcome.baseline == "-" ? "standard input" : outcome.baseline));
  return parts.empty() ? "" : " " + styled(join(parts, ", "), Style::dim, display.colour) + "\n";
}

std::string checks_text(const Outcome& outcome, const Display& display, Footnotes& footnotes) {
  std::vector<Row> rows;
  for (const Check& check : outcome.checks) {
    const Value& held = check.held;
    const Cell verdict = !held.available()  ? Cell{"ERROR", Style::bad}
                         : held.number != 0 ? Cell{"FAIL", Style::bad}
                                            : Cell{"pass", Style::good};
    rows.push_back({verdict,
                    {"--fail-if " + check.condition},
                    {held.available() ? check.detail : footnotes.mark(*held.problem), Style::dim}});
  }
  std::vector<Column> columns{{Align::left, 1}, {Align::left}, {Align::left, 3}};
  return rows.empty() ? "" : "\n" + lay_out(columns, rows, display.colour);
}

}  // namespace pm
