// Writes a measurement in each format. All but HTML and Markdown flush every interval as it comes.
#pragma once

#include <memory>

#include "model/result.h"
#include "os/output/output.h"
#include "report/format.h"
#include "saved/ceilings.h"

namespace pm {

// With ceilings, which must outlive it, a writer places the program and its regions on a roofline.
// CSV, Prometheus and Markdown have no room for that.
std::unique_ptr<Sink> make_table_writer(Output& output, const SavedCeilings* ceilings);
std::unique_ptr<Sink> make_csv_writer(Output& output, const SavedCeilings* ceilings);
std::unique_ptr<Sink> make_json_writer(Output& output, const SavedCeilings* ceilings);
std::unique_ptr<Sink> make_jsonl_writer(Output& output, const SavedCeilings* ceilings);
std::unique_ptr<Sink> make_prometheus_writer(Output& output, const SavedCeilings* ceilings);
std::unique_ptr<Sink> make_markdown_writer(Output& output, const SavedCeilings* ceilings);
// One page, which has no script and loads nothing.
std::unique_ptr<Sink> make_html_writer(Output& output, const SavedCeilings* ceilings);

// One of the above. The format is not SVG.
std::unique_ptr<Sink> make_stat_writer(Format format, Output& output,
                                       const SavedCeilings* ceilings = nullptr);

}  // namespace pm
