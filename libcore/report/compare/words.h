// How the tables and plots of a comparison name its parts and write its ratios.
#pragma once

#include "analysis/compare/comparison.h"
#include "report/text/footnotes.h"
#include "report/text/layout.h"

namespace pm {

// A, B and so on.
std::string command_letter(std::size_t command);
// Such as "B, threads=4", with the letter only if there are several commands.
std::string variant_words(const ComparisonPlan& plan, const Variant& variant,
                          std::optional<std::size_t> without_parameter = {});
std::string subject_label(const Subject& subject);
// Such as "(user space) [1]".
std::string subject_remarks(const Subject& subject, Footnotes& footnotes);
// Where more than one variant is checked, their details say which is meant.
std::vector<Check> checks_of(const Comparison& comparison);

// The ratio and its interval, or "-" for each.
Row ratio_cells(const PairedRatio& ratio, const Value& mean);
Cell verdict_cell(const Subject& subject, const Compared& item);

}  // namespace pm
