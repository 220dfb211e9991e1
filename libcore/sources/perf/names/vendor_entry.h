// Turns an entry of Linux's or Intel's event tables into the kernel's terms.
#pragma once

#include <optional>
#include <string>

#include "sources/cpu_model.h"

namespace pm {

// Nothing if the entry is no event, as a metric is not. `core_pmu` is for one that names no unit.
std::optional<TableEvent> read_vendor_entry(const Json& entry, const std::string& core_pmu);

}  // namespace pm
