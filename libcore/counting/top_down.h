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

// For each tree, and each kind of core that has one: the end of its costliest branch.
std::vector<Verdict> find_bottlenecks(const Header& header, const RecordSet& totals);

}  // namespace pm
