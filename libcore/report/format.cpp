#include "report/format.h"

#include <array>

#include "base/text.h"
#include "report/stat_writers.h"

namespace pm {
namespace {

struct FormatInfo {
  Format format;
  const char* name;
  // Between spaces.
  const char* extensions;
  // Null if a measurement cannot be written in it.
  std::unique_ptr<Sink> (*make_writer)(Output&, const SavedCeilings*);
};

constexpr std::array format_table{
    FormatInfo{Format::table, "table", "", make_table_writer},
    FormatInfo{Format::csv, "csv", ".csv", make_csv_writer},
    FormatInfo{Format::json, "json", ".json", make_json_writer},
    FormatInfo{Format::jsonl, "jsonl", ".jsonl", make_jsonl_writer},
    FormatInfo{Format::svg, "svg", ".svg", nullptr},
    FormatInfo{Format::html, "html", ".html .htm", make_html_writer},
    FormatInfo{Format::prometheus, "prometheus", ".prom", make_prometheus_writer},
    FormatInfo{Format::folded, "folded", ".folded", nullptr},
    FormatInfo{Format::pprof, "pprof", ".pprof .pb.gz .pb", nullptr},
    FormatInfo{Format::markdown, "markdown", ".md", make_markdown_writer}};

}  // namespace

const char* name_of(Format format) {
  return format_table.at(static_cast<std::size_t>(format)).name;
}

std::optional<Format> format_of_file(std::string_view path) {
  const std::string name = lowercase(path);
  for (const FormatInfo& info : format_table) {
    for (const std::string_view extension : words(info.extensions)) {
      if (name.ends_with(extension)) return info.format;
    }
  }
  return std::nullopt;
}

std::vector<Format> extra_stat_formats() {
  std::vector<Format> formats;
  for (const FormatInfo& info : format_table) {
    if (info.format > Format::json && info.make_writer != nullptr) formats.push_back(info.format);
  }
  return formats;
}

std::unique_ptr<Sink> make_stat_writer(Format format, Output& output,
                                       const SavedCeilings* ceilings) {
  return format_table.at(static_cast<std::size_t>(format)).make_writer(output, ceilings);
}

}  // namespace pm
