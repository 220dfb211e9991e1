// A JSON file that people edit, whose errors must name the line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace pm {

class JsonFile {
 public:
  // Allows a byte order mark and comments. An object keeps both members of a repeated key.
  // Throws UsageError, starting with "NAME:LINE: ".
  JsonFile(std::string_view text, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Json& top() const { return top_; }
  // `value` is a part of top(). A member stands on the line of its key.
  [[nodiscard]] int line_of(const Json& value) const;

  [[noreturn]] void refuse(const Json& value, const std::string& why,
                           const std::string& remedy) const;

 private:
  class Builder;

  std::string name_;
  Json top_;
  // One for each value, in the order in which they begin.
  std::vector<int> lines_;
};

}  // namespace pm
