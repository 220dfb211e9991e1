#include "report/text/text_table.h"

#include <algorithm>
#include <cctype>

#include "base/escape.h"
#include "base/text.h"

namespace pm {

TextTable TextTable::filled() const {
  std::vector<Row> kept = rows;
  std::erase_if(kept, [](const Row& row) { return row.empty(); });
  for (Row& row : kept) row.resize(columns.size());
  TextTable result{.title = title, .rows = std::vector<Row>(kept.size())};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::ranges::all_of(kept, [i](const Row& row) { return row[i].text.empty(); })) continue;
    result.columns.push_back(columns[i]);
    for (std::size_t row = 0; row < kept.size(); ++row) result.rows[row].push_back(kept[row][i]);
  }
  return result;
}

std::string markdown_text(std::string_view text) {
  const std::string padded = " " + printable(trim(text)) + " ";
  const auto is_word = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  std::string markup;
  for (std::size_t at = 1; at + 1 < padded.size(); ++at) {
    const char letter = padded[at];
    // These mean nothing there, and the text stays readable without the backslashes.
    const bool is_harmless =
        (letter == '_' && is_word(padded[at - 1]) && is_word(padded[at + 1])) ||
        (contains("*&", {&letter, 1}) && at > 1 && padded[at - 1] == ' ' && padded[at + 1] == ' ');
    if (letter == '<') {
      markup += "&lt;";
      continue;
    }
    const bool starts_block = at == 1 && contains(">+-", {&letter, 1}) && !is_word(padded[at + 1]);
    if (starts_block || (contains("\\`*_[]|~&#$", {&letter, 1}) && !is_harmless)) markup += '\\';
    markup += letter;
  }
  return markup;
}

std::string markdown_table(const TextTable& table) {
  const auto [title, columns, rows] = table.filled();
  if (rows.size() < 2) return {};
  std::string text = title.empty() ? "\n" : "\n**" + markdown_text(title) + "**\n\n";
  for (const Row& row : rows) {
    const bool is_heading = &row == &rows.front();
    for (const Cell& cell : row) {
      const std::string markup = markdown_text(cell.text);
      const bool stands_out = cell.style == Style::bold || cell.style == Style::bad;
      text += stands_out && !is_heading && !markup.empty() ? "| **" + markup + "** "
                                                           : "| " + markup + " ";
    }
    text += "|\n";
    if (!is_heading) continue;
    for (const Column& column : columns) text += column.align == Align::right ? "|--:" : "|---";
    text += "|\n";
  }
  return text;
}

std::string markdown_paragraphs(const std::vector<std::string>& texts) {
  std::string markup;
  for (const std::string& text : texts) markup += "\n" + markdown_text(text) + "\n";
  return markup;
}

}  // namespace pm
