// The output formats. To add one, give it an enumerator, a writer, and a row in format.cpp.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace pm {

// In the order of the table.
enum class Format { table, csv, json, jsonl, svg, html, prometheus, folded, pprof, markdown };

// As typed after --format.
const char* name_of(Format format);
// The one that a file's extension asks for, in any letter case.
std::optional<Format> format_of_file(std::string_view path);
// The formats of a measurement beyond table, CSV and JSON, which every tool has.
std::vector<Format> extra_stat_formats();

}  // namespace pm
