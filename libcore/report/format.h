// The output formats.
#pragma once

#include <optional>
#include <string_view>

namespace pm {

enum class Format { table, csv, json, jsonl, svg, html, prometheus };

// The one that a file's extension asks for, in any letter case.
std::optional<Format> format_of_file(std::string_view path);

}  // namespace pm
