// Takes typed values out of parsed JSON, and names the line of one that is not as expected.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json_stream.h"

namespace pm {

// A view of one value in a document, which must outlive it.
class JsonValue {
 public:
  // An item of a list has the list's key.
  JsonValue(const ParsedJson& document, std::string_view key = {})
      : document_{&document}, json_{&document.tree}, key_{key} {}

  const Json* operator->() const { return json_; }
  explicit operator bool() const { return !json_->is_null(); }
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] std::size_t line() const { return document_->line_of(*json_); }

  // Members are found in any letter case. A missing one is null.
  JsonValue operator[](std::string_view member) const;
  // True also if the member is null.
  [[nodiscard]] bool has(std::string_view member) const;

  // These give nothing for null, and throw JsonFault for another type.
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] bool as_flag() const;
  // Exact for any 64-bit integer.
  [[nodiscard]] std::optional<long double> as_number() const;
  [[nodiscard]] std::optional<double> as_number(double least, double most) const;
  [[nodiscard]] std::optional<int> as_whole(int least = 0) const;
  [[nodiscard]] std::vector<JsonValue> as_list() const;
  [[nodiscard]] std::vector<JsonValue> as_members() const;
  [[nodiscard]] std::vector<std::string> as_texts() const;
  // The index of one of the words.
  [[nodiscard]] std::optional<std::size_t> as_word(std::span<const char* const> words) const;

  [[noreturn]] void must_be(std::string_view what) const;
  [[noreturn]] void refuse(const std::string& why, std::string remedy = {}) const {
    throw JsonFault{line(), why, std::move(remedy)};
  }

 private:
  JsonValue(const JsonValue& parent, const Json& json, std::string_view key)
      : document_{parent.document_}, json_{&json}, key_{key} {}
  [[nodiscard]] const Json::object_t::value_type* find(std::string_view member) const;

  const ParsedJson* document_;
  const Json* json_;
  std::string_view key_;
};

}  // namespace pm
