// Writes what pm-gpu-metrics lists.
#pragma once

#include "counting/gpu_inventory.h"
#include "report/listings/listing.h"

namespace pm {

void write_gpu_listing(const GpuInventory& inventory, Format format, Output& output);

std::string gpu_listing_text(const GpuInventory& inventory, const Display& display);

// Null unless CUPTI gave any.
const CuptiDetails* details_of(const GpuInventory& inventory, const GpuMetric& metric);
// Set if none of its metrics can be measured.
std::optional<Problem> gpu_group_problem(const GpuGroup& group);

}  // namespace pm
