// The table of where a program and its regions lie under a machine's ceilings.
#pragma once

#include "report/table/text.h"
#include "saved/ceilings.h"

namespace pm {

std::string roofline_table(const Header& header, const RecordSet& totals, const RecordGrid& grid,
                           const SavedCeilings& saved, const Display& display);

}  // namespace pm
