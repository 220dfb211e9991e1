// Says which values a result has only in total, why, and what to do instead.
#pragma once

#include <functional>
#include <set>

#include "model/record_grid.h"

namespace pm {

// A note for each cause. `asked` are the definitions to mention, and `split` those that the parts
// along `dimension` have. A group that the parts have nothing of goes by its own name.
Notes notes_on_unsplit(const Header& header, RecordGrid::PartRecords totals,
                       const std::vector<std::size_t>& asked, const std::set<std::size_t>& split,
                       Dimension dimension,
                       const std::function<std::string(const Definition&)>& name_of_value);

// "a, b, c", or for a long list "a, b, c, d, e and 95 more".
std::string first_names(std::vector<std::string> names);

}  // namespace pm
