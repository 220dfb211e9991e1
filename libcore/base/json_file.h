// A JSON file that people edit, whose errors must name the line.
#pragma once

#include <string>
#include <string_view>

#include "base/json_stream.h"

namespace pm {

class JsonFile {
 public:
  // As parse_json(), but throws UsageError, starting with "NAME:LINE: ".
  JsonFile(std::string_view text, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Json& top() const { return document_.tree; }
  // `value` is a part of top().
  [[nodiscard]] int line_of(const Json& value) const {
    return static_cast<int>(document_.line_of(value));
  }

  [[noreturn]] void refuse(const Json& value, const std::string& why,
                           const std::string& remedy) const;

 private:
  std::string name_;
  ParsedJson document_;
};

}  // namespace pm
