// A measurement's totals as Markdown, for a pull request or the summary of a CI job.
#include <algorithm>

#include "base/text.h"
#include "report/stat_writers.h"
#include "report/table/checks.h"
#include "report/table/order.h"
#include "report/table/spread.h"
#include "report/table/summary.h"

namespace pm {
namespace {

class MarkdownWriter final : public Sink {
 public:
  explicit MarkdownWriter(Output& output) : output_{output} {}

  void begin(const Header& header) override { header_ = &header; }
  void interval(const RecordSet& /*record_set*/) override {}

  void end(const RecordSet& totals, const Outcome& outcome) override {
    std::string facts{trim(series_text(*header_, outcome, Display{}))};
    if (!header_->command.empty() && outcome.exit_code_known)
      facts += fmt::format("{}exit {}", facts.empty() ? "" : ", ", outcome.exit_code);
    output_.write(fmt::format("### {}\n", markdown_text(subject_of(*header_))));
    if (!facts.empty()) output_.write(markdown_paragraphs({facts}));
    output_.write(markdown_table(checks_table(outcome.checks, footnotes_)));
    output_.write(markdown_table(values_table(totals, outcome)));

    std::vector<std::string> texts = footnotes_.sentences();
    for (const Verdict& verdict : outcome.verdicts)
      texts.push_back(verdict.group + ": " + verdict.text);
    for (const Note& note : outcome.notes) texts.push_back(note.text);
    if (header_->interval) texts.emplace_back("The timeline is left out; --format html draws it.");
    output_.write(markdown_paragraphs(texts));
    output_.flush();
  }

 private:
  TextTable values_table(const RecordSet& totals, const Outcome& outcome) {
    const SpreadColumns spread{totals, outcome};
    TextTable table{.columns = {{Align::left}, {Align::right}},
                    .rows = {Row{{"name"}, {spread.value_heading()}}}};
    std::ranges::copy(spread.columns(), std::back_inserter(table.columns));
    table.columns.emplace_back();
    std::ranges::copy(spread.headings(), std::back_inserter(table.rows[0]));

    std::vector<std::size_t> wanted = header_->shown;
    std::ranges::copy(operands_to_show(*header_), std::back_inserter(wanted));
    const std::vector<std::size_t> times = region_definitions(*header_);
    const auto labels = column_labels(*header_);
    const RecordGrid grid{totals};
    for (const std::size_t part : costliest_parts_first(*header_, totals, grid)) {
      const Part& place = totals.parts[part];
      if (part > 0) table.rows.push_back({{part_words(place) + region_marks(place), Style::bold}});
      std::vector<ListedValue> listed;
      listed.reserve(times.size());
      for (const std::size_t index : times) listed.push_back({index});
      std::ranges::move(listed_values(*header_, grid[part], wanted), std::back_inserter(listed));
      for (const auto& [index, several] : listed) {
        const Record* record = grid[part][index];
        const bool is_available = record != nullptr && record->value.available();
        if (record == nullptr || (!is_available && header_->definitions[index].beside)) continue;
        const Definition definition = with_all_digits(header_->definitions[index]);
        Row& row = table.rows.emplace_back(
            Row{{several.empty() ? labels[index] : several},
                is_available ? value_cell(*record, definition) : Cell{"unavailable"}});
        std::ranges::copy(spread.cells(*record, definition), std::back_inserter(row));
        row.push_back({is_available ? qualifiers(*record, definition, outcome, footnotes_)
                                    : footnotes_.mark(*record->value.problem)});
      }
    }
    return table;
  }

  Output& output_;
  const Header* header_ = nullptr;
  Footnotes footnotes_;
};

}  // namespace

std::unique_ptr<Sink> make_markdown_writer(Output& output, const SavedCeilings* /*ceilings*/) {
  return std::make_unique<MarkdownWriter>(output);
}

}  // namespace pm
