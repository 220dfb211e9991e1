// The table that ends a measurement: its totals, its parts and what to know about them.
#pragma once

#include "report/table/text.h"
#include "saved/ceilings.h"

namespace pm {

// With ceilings, it also has a roofline.
std::string summary_text(const Header& header, const RecordSet& totals, const Outcome& outcome,
                         const Display& display, const SavedCeilings* ceilings);

}  // namespace pm
