// All that people read of a comparison, as plain text, before it gets a format.
#pragma once

#include "analysis/compare/comparison.h"
#include "report/text/footnotes.h"
#include "report/text/text_table.h"

namespace pm {

struct ComparisonTables {
  // For Markdown and HTML, in characters.
  static constexpr std::size_t page_width = 130;

  // A sweep's values go into as many tables as it takes to fit `width`.
  ComparisonTables(const Comparison& comparison, std::size_t width);

  // Each command's letter, and its name and text.
  std::vector<std::pair<std::string, std::string>> legend;
  // How often each ran.
  std::string runs;
  // A sentence on each command that failed.
  std::vector<std::string> failures;
  std::vector<TextTable> tables;
  std::vector<Check> checks;
  Footnotes footnotes;
  std::vector<std::string> notes;
};

// For each part: its elapsed time, with speed-ups and ratios, and then its other values.
std::vector<TextTable> sweep_tables(const Comparison& comparison,
                                    const std::vector<std::size_t>& subjects, std::size_t width,
                                    Footnotes& footnotes);

}  // namespace pm
