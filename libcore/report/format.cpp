#include "report/format.h"

#include "base/text.h"

namespace pm {

std::optional<Format> format_of_file(std::string_view path) {
  using enum Format;
  const std::string name = lowercase(path);
  for (const auto& [extension, format] : {std::pair{".csv", csv},
                                          {".json", json},
                                          {".jsonl", jsonl},
                                          {".svg", svg},
                                          {".html", html},
                                          {".htm", html},
                                          {".prom", prometheus}}) {
    if (name.ends_with(extension)) return format;
  }
  return std::nullopt;
}

}  // namespace pm
