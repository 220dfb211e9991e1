#include "report/table/fit.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/escape.h"
#include "model/reading.h"

namespace pm {
namespace {

// From the first column up to, but without, the second.
using ColumnRange = std::pair<std::size_t, std::size_t>;

std::size_t cell_width(const Cell& cell) { return display_width(printable(cell.text)); }

bool has_text(const Row& row, ColumnRange range) {
  return std::ranges::any_of(std::span{row}.subspan(range.first, range.second - range.first),
                             [](const Cell& cell) { return !cell.text.empty(); });
}

bool is_heading_row(const Row& row) {
  return std::ranges::all_of(
      row, [](const Cell& cell) { return cell.text.empty() || cell.style == Style::bold; });
}

class TableFitter {
 public:
  TableFitter(std::vector<Column> columns, std::vector<Row> rows, const Display& display,
              TableShape shape)
      : columns_{std::move(columns)},
        rows_{std::move(rows)},
        display_{display},
        shape_{std::move(shape)},
        names_{0, shape_.name_columns},
        values_{shape_.name_columns, columns_.size() - (shape_.ends_in_words ? 1 : 0)} {
    for (Row& row : rows_) row.resize(columns_.size());
    lay_out(columns_, rows_, false);
    move_details_last();
    set_long_names_apart();
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const ColumnRange& range : ranges_within(excess(table_width(display_), width_of(names_))))
      text += table_of(range);
    return text;
  }

 private:
  [[nodiscard]] std::size_t width_of(ColumnRange range) const {
    std::size_t width = 0;
    for (std::size_t i = range.first; i < range.second; ++i)
      width += columns_[i].width == 0 ? 0 : columns_[i].gap + columns_[i].width;
    return width;
  }

  // The values in as few ranges as fit `room`. Columns that stay together may exceed it.
  [[nodiscard]] std::vector<ColumnRange> ranges_within(std::size_t room) const {
    std::vector<ColumnRange> ranges{{values_.first, values_.first}};
    for (std::size_t first = values_.first; first < values_.second; first = ranges.back().second) {
      std::size_t end = first + 1;
      while (end < values_.second && (columns_[end].gap == 1 || shape_.joined.contains(end))) ++end;
      if (width_of(ranges.back()) > 0 &&
          (first == first_detail_ || width_of({ranges.back().first, end}) > room))
        ranges.emplace_back(first, end);
      ranges.back().second = end;
    }
    return ranges;
  }

  void move_details_last() {
    if (width_of({0, values_.second}) <= table_width(display_)) return;
    std::vector<std::size_t> order(columns_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(std::span{order}.first(values_.second), {},
                             [&](std::size_t i) { return shape_.details.contains(i); });
    first_detail_ = values_.second - shape_.details.size();
    const auto reorder = [&](auto& all) {
      const auto before = all;
      for (std::size_t i = 0; i < order.size(); ++i) all[i] = before[order[i]];
    };
    reorder(columns_);
    for (Row& row : rows_) reorder(row);
    const std::set<std::size_t> joined = std::exchange(shape_.joined, {});
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (joined.contains(order[i])) shape_.joined.insert(i);
    }
  }

  // A name may take half of the width, or more if all values still fit beside it.
  void set_long_names_apart() {
    const std::size_t width =
        excess(table_width(display_), columns_[0].gap + width_of({1, names_.second}));
    std::size_t limit =
        std::min(shape_.widest_name, std::max(width / 2, excess(width, width_of(values_))));
    for (const ColumnRange& range : ranges_within(0))
      limit = std::min(limit, excess(width, width_of(range)));
    if (columns_[0].width <= limit) return;
    columns_[0].width = 0;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (cell_width(rows_[row][0]) > limit) long_names_[row] = std::exchange(rows_[row][0], {});
      columns_[0].width = std::max(columns_[0].width, cell_width(rows_[row][0]));
    }
  }

  template <typename T>
  [[nodiscard]] std::vector<T> names_and(ColumnRange range, const std::vector<T>& all) const {
    std::vector<T> chosen{all.data(), all.data() + names_.second};
    chosen.insert(chosen.end(), all.data() + range.first, all.data() + range.second);
    return chosen;
  }

  // The words are in the first table, since they can qualify its values.
  [[nodiscard]] std::string table_of(ColumnRange range) const {
    const bool is_first = range.first == values_.first;
    std::vector<Column> columns = names_and(range, columns_);
    std::string text = is_first ? "" : "\n";
    bool has_values = is_first;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Row& row = rows_[i];
      if (!is_first && !has_text(row, range) && has_text(row, values_)) continue;
      has_values = has_values || (has_text(row, range) && !is_heading_row(row));
      if (const auto name = long_names_.find(i); name != long_names_.end()) {
        text += std::string(columns_[0].gap, ' ') + styled_cell(name->second) + "\n";
        if (!has_text(row, {0, row.size()})) continue;
      }
      const std::vector<Row> cells{names_and(range, row)};
      std::string line = lay_out(columns, cells, display_.colour);
      if (is_first && has_text(row, {values_.second, row.size()})) {
        line.pop_back();
        line += words_text(row.back(), display_width(lay_out(columns, cells, false)) - 1,
                           width_of(names_) + width_of(range) + columns_.back().gap);
      }
      text += line;
    }
    return has_values ? text : "";
  }

  // What ends a line of `used` cells. The words start at `start` if they fit there. Otherwise they
  // move left, wrap in their column, or go below the row.
  [[nodiscard]] std::string words_text(const Cell& words, std::size_t used,
                                       std::size_t start) const {
    constexpr std::size_t narrowest = 24;
    constexpr std::size_t indent_below = 5;
    const auto at = [&](std::size_t spaces, const std::string& text) {
      return std::string(spaces, ' ') + styled_cell({text, words.style}) + "\n";
    };
    const std::size_t needed = cell_width(words);
    const std::size_t width = display_.is_terminal ? display_.width : start + needed;
    const bool has_room = start + narrowest <= width;
    if (start + needed <= width || (!has_room && used + 2 + needed <= width))
      return at(std::min(start, width - needed) - used, words.text);

    const std::string whole = printable(words.text);
    const auto fits = [&](const std::string& line) { return start + display_width(line) <= width; };
    const bool is_beside = has_room && std::ranges::all_of(wrap(whole, width - start), fits);
    const std::size_t indent = is_beside ? start : indent_below;
    std::string text = is_beside ? "" : "\n";
    for (const std::string& line : wrap(whole, excess(width, indent)))
      text += at(text.empty() ? indent - used : indent, line);
    return text.empty() ? "\n" : text;
  }

  [[nodiscard]] std::string styled_cell(const Cell& cell) const {
    return styled(cell.text, cell.style, display_.colour);
  }

  std::vector<Column> columns_;
  std::vector<Row> rows_;
  const Display& display_;
  TableShape shape_;
  ColumnRange names_;
  ColumnRange values_;
  // The column at which the details begin a table of their own.
  std::size_t first_detail_ = SIZE_MAX;
  // By row.
  std::map<std::size_t, Cell> long_names_;
};

}  // namespace

Display display_of(const Output& output) {
  const auto size = output.terminal();
  return size ? Display{size->columns - 1, true, output.wants_colour()} : Display{};
}

std::size_t table_width(const Display& display) {
  return display.is_terminal ? display.width : 132;
}

std::string fitted_table(std::vector<Column> columns, std::vector<Row> rows, const Display& display,
                         const TableShape& shape) {
  return TableFitter{std::move(columns), std::move(rows), display, shape}.text();
}

}  // namespace pm
