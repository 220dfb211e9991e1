// A comparison of commands as a table, CSV or JSON.
#pragma once

#include "analysis/compare/comparison.h"
#include "os/output/output.h"
#include "report/format.h"

namespace pm {

void write_comparison(const Comparison& comparison, Format format, Output& output);

}  // namespace pm
