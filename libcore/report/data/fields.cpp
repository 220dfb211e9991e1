#include "report/data/fields.h"

#include "base/escape.h"
#include "base/text.h"

namespace pm {
namespace {

struct CsvField {
  std::string operator()(Absent) const { return ""; }
  std::string operator()(std::nullptr_t) const { return ""; }
  std::string operator()(const std::string& text) const { return csv_text(text); }
  std::string operator()(const std::vector<std::string>& items) const {
    return csv_text(join(items, ";"));
  }
  std::string operator()(const std::vector<int>& items) const {
    std::string text;
    for (const int item : items) text += fmt::format("{}{}", text.empty() ? "" : ";", item);
    return text;
  }
  template <typename Plain>
  std::string operator()(Plain value) const {
    return fmt::format("{}", value);
  }
};

}  // namespace

std::string csv_header(const Fields& fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.emplace_back(field.name);
  return csv_row(names);
}

std::string csv_line(const Fields& fields) {
  std::vector<std::string> cells;
  cells.reserve(fields.size());
  for (const Field& field : fields) cells.push_back(std::visit(CsvField{}, field.value));
  return csv_row(cells);
}

}  // namespace pm
