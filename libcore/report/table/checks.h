// The outcomes of --fail-if, for people.
#pragma once

#include <span>

#include "report/table/text.h"
#include "report/text/footnotes.h"
#include "report/text/text_table.h"

namespace pm {

// "pass", "FAIL", "undecided" or "ERROR".
Cell check_verdict(const Check& check);
// Errors, failures, those that are undecided, and then those that pass.
std::vector<Check> failures_first(std::span<const Check> checks);
// A line for each condition in that order, after a blank one.
std::string checks_text(std::span<const Check> checks, const Display& display,
                        Footnotes& footnotes);
TextTable checks_table(std::span<const Check> checks, Footnotes& footnotes);

}  // namespace pm
