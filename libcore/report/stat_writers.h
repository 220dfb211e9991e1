// Writes a measurement in each format. Every interval is flushed as it comes, and none is kept.
#pragma once

#include <memory>

#include "measure/result.h"
#include "os/output.h"
#include "report/format.h"

namespace pm {

std::unique_ptr<Sink> make_table_writer(Output& output);
std::unique_ptr<Sink> make_csv_writer(Output& output);
std::unique_ptr<Sink> make_json_writer(Output& output);
std::unique_ptr<Sink> make_jsonl_writer(Output& output);

inline std::unique_ptr<Sink> make_stat_writer(Format format, Output& output) {
  switch (format) {
    case Format::csv:
      return make_csv_writer(output);
    case Format::json:
      return make_json_writer(output);
    case Format::jsonl:
      return make_jsonl_writer(output);
    default:
      return make_table_writer(output);
  }
}

}  // namespace pm
