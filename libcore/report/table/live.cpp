#include "report/table/live.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "model/reading.h"
#include "report/table/order.h"

namespace pm {

std::string sparkline(const std::deque<std::optional<double>>& values, std::size_t width) {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto first = values.end() - static_cast<std::ptrdiff_t>(std::min(width, values.size()));
  double top = 0;
  for (auto value = first; value != values.end(); ++value) top = std::max(top, value->value_or(0));
  std::string line;
  for (auto value = first; value != values.end(); ++value) {
    // The lowest bar is kept for zero.
    const double height = value->value_or(0) > 0 ? std::ceil(**value / top * 7) : 0;
    line += *value ? bars.at(static_cast<std::size_t>(height)) : " ";
  }
  return line;
}

// A total is drawn as its rate, so that a late tick does not look like a burst.
double LiveView::height_of(const Record& record, const Interval& interval) const {
  const bool is_total = header_.definitions[record.definition].is_drawn_as_rate();
  return static_cast<double>(record.value.number) /
         (is_total ? std::max(to_seconds(interval.length), 1e-9) : 1);
}

std::string LiveView::frame_for(const RecordSet& record_set, TerminalSize size) {
  constexpr std::size_t longest_history = 400;
  const RecordGrid grid{record_set};
  const std::size_t room = std::max<std::size_t>(size.rows, 5) - 4;
  // Totals come first, so that they are what stays when the screen is short.
  std::vector<const Record*> records;
  std::vector<std::size_t> definitions = definitions_;
  const auto is_count = [&](std::size_t index) {
    return is_plain_count(header_.definitions[index]);
  };
  // Rows keep their places while all fit, and otherwise the largest counts stay on the screen.
  if (definitions.size() > room) {
    std::ranges::stable_sort(definitions, std::greater{}, [&](std::size_t index) {
      return std::pair{!is_count(index), is_count(index) ? amount_or_least(grid[0][index]) : 0};
    });
  }
  records.reserve(definitions.size());
  for (const std::size_t index : definitions) records.push_back(grid[0][index]);
  const std::vector<std::size_t> parts = costliest_parts_first(header_, record_set, grid);
  for (const std::size_t index : definitions) {
    for (const std::size_t part : std::span{parts}.subspan(1)) records.push_back(grid[part][index]);
  }
  std::erase(records, nullptr);
  const std::size_t hidden = records.size() - std::min(records.size(), room);
  records.resize(records.size() - hidden);

  std::map<Key, History> histories;
  std::vector<const History*> history_of_row;
  std::vector<Row> rows;
  for (const Record* record : records) {
    const Definition& definition = header_.definitions[record->definition];
    const Key key{record->definition,
                  record->part == 0 ? "" : part_label(record_set.parts[record->part])};
    History& history = histories[key] = std::move(histories_[key]);
    history.push_back(record->value.available()
                          ? std::optional{height_of(*record, *record_set.interval)}
                          : std::nullopt);
    if (history.size() > longest_history) history.pop_front();
    history_of_row.push_back(&history);
    rows.push_back(
        {{labels_[record->definition]}, {key.second, Style::dim}, value_cell(*record, definition)});
  }
  histories_.swap(histories);
  lay_out(columns_, rows, false);
  const std::size_t taken = columns_[0].width + columns_[1].width + columns_[2].width + 8;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].push_back({sparkline(*history_of_row[i], excess(size.columns, taken)), Style::good});
  }

  const Scaled period = scale_for_reading(to_seconds(*header_.interval), "s");
  std::string frame =
      " " + styled(subject_of(header_), Style::bold, colour_) +
      styled(fmt::format("   {:.1f} s, every {} {}; Ctrl-C ends",
                         to_seconds(record_set.interval->end), period.number, period.unit),
             Style::dim, colour_) +
      "\n\n" + lay_out(columns_, rows, colour_);
  const bool absent = std::ranges::any_of(
      header_.shown, [&](std::size_t index) { return header_.definitions[index].never_available; });
  std::vector<std::string> others;
  if (hidden > 0) others.push_back(fmt::format("{} more rows", hidden));
  if (absent) others.emplace_back("unavailable values, explained at the end");
  if (!others.empty()) frame += fmt::format(" ... and {}\n", join(others, ", and "));

  // Up to the last frame's start, and with wrapping off, so that each line takes one row.
  std::string text =
      lines_drawn_ == 0 ? "\x1b[?7l" : fmt::format("\r\x1b[{}A\x1b[?7l", lines_drawn_);
  lines_drawn_ = static_cast<std::size_t>(std::ranges::count(frame, '\n'));
  for (const char c : frame) text += c == '\n' ? "\x1b[K\n" : std::string{c};
  return text + "\x1b[J\x1b[?7h";
}

}  // namespace pm
