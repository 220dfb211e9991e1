#include "report/table/parts.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/escape.h"
#include "base/text.h"
#include "model/region_path.h"
#include "report/table/processes.h"
#include "report/table/spread.h"

namespace pm {
namespace {

using Indices = std::vector<std::size_t>;
constexpr std::size_t widest_label = 48;

// A region's threads stand under it, one step further in.
std::string tree_label(const Part& part) {
  if (part.region.empty()) return part_label(part);
  const auto names = region_names(part.region);
  const std::string indent(2 * (names.size() - 1), ' ');
  const std::string label =
      part.dimension == Dimension::none ? names.back() : "  @ " + part_label(part);
  return indent + label + region_marks(part);
}

std::size_t width_of(const std::vector<Row>& rows) {
  std::size_t total = 0;
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    std::size_t widest = 0;
    for (const Row& row : rows)
      widest = std::max(widest, display_width(printable(row[column].text)));
    total += widest + 2;
  }
  return total;
}

class PartTabulator {
 public:
  PartTabulator(const Header& header, const RecordSet& totals, const RecordGrid& grid,
                const Display& display, Footnotes& footnotes)
      : header_{header},
        totals_{totals},
        grid_{grid},
        labels_{column_labels(header)},
        display_{display},
        footnotes_{footnotes} {}

  // `members` is the heading if the parts are ranks or hosts, which also have their own elapsed.
  PartTables tables(const std::string& members = {}) {
    const Indices live = live_definitions(header_);
    Indices places;
    Indices regions;
    // The parts that events bring, such as workers and GPUs, have a table for each dimension.
    std::map<Dimension, Indices> of_events;
    for (std::size_t index = 1; index < grid_.size(); ++index) {
      const Part& part = totals_.parts[index];
      (!part.region.empty()                    ? regions
       : dimension_info(part).offered_by_per() ? places
                                               : of_events[part.dimension])
          .push_back(index);
    }
    Indices of_regions = region_definitions(header_);
    of_regions.insert(of_regions.end(), live.begin(), live.end());

    PartTables result{!members.empty() ? table(members.c_str(), places, of_regions, "\n", "")
                      : header_.split == Dimension::process
                          ? process_table(header_, totals_, grid_, display_, footnotes_)
                          : table("", places, live, "", "\n")};
    result.below_totals = table("region", regions, of_regions, "\n", "");
    for (const auto& [dimension, parts] : of_events) {
      result.below_totals += dimension_info(dimension).origin == Origin::devices
                                 ? device_table(parts, live)
                                 : table("", parts, live, "\n", "");
    }
    note_unsplit(places, live, result.notes);
    return result;
  }

 private:
  // Those of the definitions that one of the parts has a record for.
  [[nodiscard]] Indices present(const Indices& parts, Indices definitions) const {
    const auto had = grid_.definitions_of(parts);
    std::erase_if(definitions, [&](std::size_t index) { return !had.contains(index); });
    return definitions;
  }

  Cell part_cell(const Record* record) {
    if (record == nullptr) return {};
    if (!record->value.available()) return {footnotes_.mark(*record->value.problem), Style::dim};
    return value_cell(*record, header_.definitions[record->definition]);
  }

  // A definition's values under its name, and their changes if any has a baseline.
  std::vector<Row> cells_of(const Indices& parts, std::size_t definition) {
    std::vector<Row> rows{{{labels_[definition], Style::bold}, {"change", Style::bold}}};
    bool any_changes = false;
    for (const std::size_t part : parts) {
      const Record* record = grid_[part][definition];
      const bool changes = record != nullptr && record->baseline;
      rows.push_back({part_cell(record), {changes ? change_text(*record) : ""}});
      any_changes = any_changes || changes;
    }
    for (Row& row : rows) row.resize(any_changes ? 2 : 1);
    return rows;
  }

  // A row for each value, in place of a table that would be nearly empty.
  std::string value_list(const char* heading, const Indices& parts, const Indices& definitions) {
    const std::set<std::size_t> wanted{definitions.begin(), definitions.end()};
    std::vector<Row> rows{{{heading, Style::bold}}};
    for (const std::size_t part : parts) {
      std::string label = printable(tree_label(totals_.parts[part]));
      if (display_width(label) > widest_label) label = fmt::format("{:.45}...", label);
      const std::size_t first_row = rows.size();
      for (const Record* record : grid_[part].records) {
        if (!wanted.contains(record->definition)) continue;
        rows.push_back({{label},
                        {labels_[record->definition]},
                        part_cell(record),
                        {record->baseline ? change_text(*record) : ""}});
      }
      if (rows.size() == first_row) rows.push_back({{label}});
    }
    std::vector<Column> columns{{Align::left, 1}, {Align::left}, {Align::right}, {Align::right}};
    return lay_out(columns, rows, display_.colour);
  }

  // A row for each part. On a terminal, columns that do not fit go into a further table.
  std::string table(const char* heading, const Indices& parts, const Indices& wanted,
                    const char* before, const char* after) {
    const Indices definitions = present(parts, wanted);
    if (grid_.is_sparse(parts, definitions.size()))
      return before + value_list(heading, parts, definitions) + after;
    std::vector<Row> labels{{{heading, Style::bold}}};
    // A long name gets a line of its own, so that it does not push every row's values away.
    std::map<std::size_t, std::string> long_labels;
    for (const std::size_t part : parts) {
      std::string label = printable(tree_label(totals_.parts[part]));
      if (display_width(label) > widest_label)
        long_labels[labels.size()] = std::exchange(label, "");
      labels.push_back({{std::move(label)}});
    }
    const auto laid_out = [&](std::vector<Column>& columns, const std::vector<Row>& rows) {
      lay_out(columns, rows, false);
      std::string text = before;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (long_labels.contains(row)) text += " " + long_labels[row] + "\n";
        text += lay_out(columns, {rows[row]}, display_.colour);
      }
      return text + after;
    };
    std::string text;
    std::vector<Row> rows = labels;
    std::vector<Column> columns{{Align::left, 1}};
    lay_out(columns, labels, false);
    const Column label_column = columns[0];
    std::size_t width = label_column.width + 1;

    for (const std::size_t index : definitions) {
      std::vector<Row> cells = cells_of(parts, index);
      const std::size_t needed = width_of(cells);
      if (display_.is_terminal && columns.size() > 1 && width + needed > display_.width) {
        text += laid_out(columns, std::exchange(rows, labels));
        columns = {label_column};
        width = label_column.width + 1;
      }
      columns.insert(columns.end(), cells[0].size(), {Align::right});
      width += needed;
      for (std::size_t row = 0; row < rows.size(); ++row)
        std::ranges::move(cells[row], std::back_inserter(rows[row]));
    }
    if (columns.size() > 1) text += laid_out(columns, rows);
    return text;
  }

  // Devices are few and their values many, so each has a column. A single one's are the totals.
  std::string device_table(const Indices& devices, const Indices& wanted) {
    const Indices definitions = present(devices, wanted);
    if (grid_.is_sparse(devices, definitions.size()))
      return "\n" + value_list("", devices, definitions);
    std::string text;
    std::vector<Row> rows{{{}}};
    for (const std::size_t part : devices) {
      const Part& device = totals_.parts[part];
      text +=
          " " + styled(part_label(device) + ": " + device.name, Style::dim, display_.colour) + "\n";
      rows[0].push_back({part_label(device), Style::bold});
    }
    if (devices.size() < 2) return text.empty() ? text : "\n" + text;
    for (const std::size_t index : definitions) {
      Row& row = rows.emplace_back(Row{{labels_[index]}});
      for (const std::size_t part : devices) row.push_back(part_cell(grid_[part][index]));
    }
    std::vector<Column> columns(devices.size() + 1, {Align::right});
    columns[0] = {Align::left, 1};
    return "\n" + lay_out(columns, rows, display_.colour) + "\n" + text;
  }

  void note_unsplit(const Indices& places, const Indices& live, Notes& notes) const {
    const auto split = grid_.definitions_of(places);
    std::vector<std::string> unsplit;
    for (const std::size_t index : live) {
      const Definition& definition = header_.definitions[index];
      const bool counted = grid_[0][index] != nullptr && grid_[0][index]->value.available();
      if (dimension_info(header_.split).has_parts() && !definition.beside && counted &&
          !split.contains(index))
        unsplit.push_back(definition_label(definition));
    }
    if (!unsplit.empty())
      notes.emplace_back(fmt::format("Known only in total, not per {}: {}.", name_of(header_.split),
                                     join(unsplit, ", ")));
  }

  const Header& header_;
  const RecordSet& totals_;
  const RecordGrid& grid_;
  std::vector<std::string> labels_;
  const Display& display_;
  Footnotes& footnotes_;
};

}  // namespace

PartTables part_tables(const Header& header, const RecordSet& totals, const RecordGrid& grid,
                       const Display& display, Footnotes& footnotes) {
  return PartTabulator{header, totals, grid, display, footnotes}.tables();
}

std::string member_tables(const Header& header, const RecordSet& members,
                          const std::string& heading, const Display& display,
                          Footnotes& footnotes) {
  const RecordGrid grid{members};
  const PartTables tables =
      PartTabulator{header, members, grid, display, footnotes}.tables(heading);
  return tables.above_totals + tables.below_totals;
}

}  // namespace pm
