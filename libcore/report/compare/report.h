// Writes a comparison or a sweep in each format.
#pragma once

#include "analysis/compare/comparison.h"
#include "os/output/output.h"
#include "report/format.h"

namespace pm {

void write_comparison(const Comparison& comparison, Format format, Output& output);

// What write_comparison() chooses from, besides the terminal and Markdown.
std::string comparison_json(const Comparison& comparison);
std::string comparison_csv(const Comparison& comparison);
std::string comparison_html(const Comparison& comparison);

}  // namespace pm
