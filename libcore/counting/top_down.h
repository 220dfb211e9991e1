// Follows a top-down tree along the metrics that are over their thresholds.
#pragma once

#include <span>

#include "model/record_grid.h"

namespace pm {

struct TreeRow {
  std::size_t definition = 0;
  // Zero at the top.
  std::size_t depth = 0;
  bool is_over_threshold = false;
};

// What a report shows of one group's metrics. Those of a tree come first, the largest of each level
// first, and only a metric over its threshold has its children. The rest keep their order.
std::vector<TreeRow> follow_top_down(const Header& header, RecordGrid::PartRecords values,
                                     std::span<const std::size_t> metrics);

// The sentence on what the rows leave out, and on their mark. Empty if they are no tree.
std::string top_down_legend(const Header& header, std::span<const TreeRow> rows,
                            std::size_t metric_count);
// What follows the name of a metric that is over its threshold.
inline constexpr const char* over_threshold_mark = " *";

// Gives each tree a verdict for each kind of core: the end of its costliest branch. It replaces
// those of single runs or ranks, which need not agree with the totals.
void name_bottlenecks(const Header& header, const RecordSet& totals,
                      std::vector<Verdict>& verdicts);

}  // namespace pm
