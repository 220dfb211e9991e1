#include "base/json.h"

#include <algorithm>

#include "base/escape.h"
#include "base/immortal.h"
#include "base/text.h"

namespace pm {
namespace {

// Adds to `count` the values that begin before `wanted`. False if it is not in `tree`.
// NOLINTNEXTLINE(misc-no-recursion): bounded by json_depth_limit.
bool count_values_before(const Json& tree, const Json& wanted, std::size_t& count) {
  if (&tree == &wanted) return true;
  ++count;
  if (!tree.is_structured()) return false;
  for (const Json& child : tree) {
    if (count_values_before(child, wanted, count)) return true;
  }
  return false;
}

}  // namespace

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string_view json_syntax_error(const std::exception& error) {
  const std::string_view text = error.what();
  const auto dash = text.find(" - ");
  return dash == std::string_view::npos ? text : text.substr(dash + 3);
}

std::optional<std::size_t> position_in(const Json& tree, const Json& part) {
  std::size_t count = 0;
  return count_values_before(tree, part, count) ? std::optional{count} : std::nullopt;
}

const Json& value_at(const Json& object, std::string_view key) {
  static const Json& missing = immortal(Json{});
  for (const auto& [name, value] : members_at(object)) {
    if (equal_ignoring_case(name, key)) return value;
  }
  return missing;
}

const std::string& string_at(const Json& value) {
  static const std::string& empty = immortal(std::string{});
  return value.is_string() ? value.get_ref<const std::string&>() : empty;
}

double number_at(const Json& object, std::string_view key) {
  const Json& value = value_at(object, key);
  return value.is_number() ? value.get<double>() : 0;
}

const Json::object_t& members_at(const Json& value) {
  static const Json::object_t& none = immortal(Json::object_t{});
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string{text};
  return Json::parse(json_text(text)).get<std::string>();
}

}  // namespace pm
