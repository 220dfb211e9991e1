// Compares a result with an earlier one, as --baseline asks.
#pragma once

#include "model/whole_result.h"

namespace pm {

// Gives each total its value in the baseline, and notes what makes the two hard to compare. This
// replaces any baseline that the result had.
void apply_baseline(const WholeResult& baseline, const std::string& file, WholeResult& result);

// How far a mean with the spread `own` can lie from that of another measurement by chance.
// Measurements from different times differ by more than the mean's interval, so that is at least a
// standard deviation. A single run is taken to vary as those of the `other` side do.
double noise_of(const Spread* own, const Spread* other);
// Whether the record's own runs vary enough to explain its change. A record does not have the
// baseline's spread, so apply_baseline() adds a note where it takes that too.
bool change_is_noise(const Record& record);

}  // namespace pm
