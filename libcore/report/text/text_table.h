// A table as rows of plain text, which a terminal, Markdown or HTML can then show.
#pragma once

#include "report/text/layout.h"

namespace pm {

struct TextTable {
  // Empty for none.
  std::string title;
  std::vector<Column> columns;
  // The first has the headings. A row may be short, and an empty one is a blank line.
  std::vector<Row> rows;

  // The same with rows of full length, and without empty rows and columns.
  [[nodiscard]] TextTable filled() const;
};

// For a paragraph or a cell, where nothing in the text may act as markup.
std::string markdown_text(std::string_view text);
// In GitHub's syntax, after a blank line. Nothing for a table without rows.
std::string markdown_table(const TextTable& table);
// A paragraph for each, after a blank line.
std::string markdown_paragraphs(const std::vector<std::string>& texts);

}  // namespace pm
