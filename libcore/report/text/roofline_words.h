// The words for a point on a roofline, which the table and the HTML report share.
#pragma once

#include "analysis/roofline/bounds.h"

namespace pm {

// "62 %". It is an upper limit, "≤ 62 %", if other work disturbed the ceiling.
std::string share_words(const RooflinePoint& point, const RooflineBound& bound);
// "double precision", and whether the program stated it.
std::string kind_words(const RooflinePoint& point);
// What a reader must know of the points, given the ceilings that each is compared with.
std::vector<std::string> roofline_remarks(const RooflinePoints& found, const RecordSet& totals,
                                          const SavedCeilings& saved);

}  // namespace pm
