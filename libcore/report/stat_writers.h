// Writes a measurement in each format. But for HTML, every interval is flushed as it comes.
#pragma once

#include <memory>

#include "model/result.h"
#include "os/output/output.h"
#include "report/format.h"
#include "report/html/writer.h"

namespace pm {

std::unique_ptr<Sink> make_table_writer(Output& output);
std::unique_ptr<Sink> make_csv_writer(Output& output);
std::unique_ptr<Sink> make_json_writer(Output& output);
std::unique_ptr<Sink> make_jsonl_writer(Output& output);
std::unique_ptr<Sink> make_prometheus_writer(Output& output);

inline std::unique_ptr<Sink> make_stat_writer(Format format, Output& output,
                                              std::optional<SavedCeilings> ceilings = {}) {
  switch (format) {
    case Format::csv:
      return make_csv_writer(output);
    case Format::json:
      return make_json_writer(output);
    case Format::jsonl:
      return make_jsonl_writer(output);
    case Format::html:
      return make_html_writer(output, std::move(ceilings));
    case Format::prometheus:
      return make_prometheus_writer(output);
    default:
      return make_table_writer(output);
  }
}

}  // namespace pm
