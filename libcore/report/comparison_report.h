// A comparison of commands as a table, CSV or JSON.
#pragma once

#include "measure/comparison.h"
#include "os/output.h"
#include "report/format.h"

namespace pm {

void write_comparison(const Comparison& comparison, Format format, Output& output);

}  // namespace pm
