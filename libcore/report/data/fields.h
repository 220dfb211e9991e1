// Rows of named fields, from which both CSV and JSON are written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pm {

// An absent field is left out of JSON, where a null one is written. Both are empty in CSV.
struct Absent {};
using FieldValue = std::variant<Absent, std::nullptr_t, bool, std::int64_t, std::uint64_t, double,
                                std::string, std::vector<std::string>, std::vector<int>>;

// Where it inlines a move, GCC can take the variant's other members for uninitialized (bug 80635).
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
struct Field {
  std::string_view name;
  FieldValue value;
};
#pragma GCC diagnostic pop
using Fields = std::vector<Field>;

inline FieldValue unless_empty(const std::string& text) {
  return text.empty() ? FieldValue{} : FieldValue{text};
}
inline FieldValue text_or_null(const std::string& text) {
  return text.empty() ? FieldValue{nullptr} : FieldValue{text};
}
inline FieldValue number_or_null(std::optional<double> number) {
  return number ? FieldValue{*number} : FieldValue{nullptr};
}
inline FieldValue only_if(bool holds) { return holds ? FieldValue{true} : FieldValue{}; }

std::string csv_header(const Fields& fields);
// The items of a list stand between semicolons.
std::string csv_line(const Fields& fields);

}  // namespace pm
