// The table that ends a measurement: its totals, its parts and what to know about them.
#pragma once

#include "report/table/text.h"
#include "report/text/footnotes.h"
#include "saved/ceilings.h"

namespace pm {

// The counts that the metrics name, which the user did not ask for by name.
std::vector<std::size_t> operands_to_show(const Header& header);
// What follows an available value, such as "(user space) [1]".
std::string qualifiers(const Record& record, const Definition& definition, const Outcome& outcome,
                       Footnotes& footnotes);

// With ceilings, it also has a roofline.
std::string summary_text(const Header& header, const RecordSet& totals, const Outcome& outcome,
                         const Display& display, const SavedCeilings* ceilings);

}  // namespace pm
