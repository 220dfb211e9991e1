#include "base/json_file.h"

#include "base/text.h"

namespace pm {

JsonFile::JsonFile(std::string_view text, std::string name) : name_{std::move(name)} {
  try {
    document_ = parse_json(text);
  } catch (const JsonFault& fault) {
    throw UsageError{fmt::format("{}:{}: {}", name_, fault.line(), fault.what()), fault.remedy()};
  }
}

void JsonFile::refuse(const Json& value, const std::string& why, const std::string& remedy) const {
  throw UsageError{fmt::format("{}:{}: {}", name_, line_of(value), why), remedy};
}

}  // namespace pm
