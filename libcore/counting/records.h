// Makes definitions and records of a selection and its tallies.
#pragma once

#include <span>

#include "counting/tally_table.h"
#include "metrics/selection.h"
#include "model/result.h"

namespace pm {

// Definitions are elapsed for each pass, then the events, then the metrics that are no verdicts.
void define(const Selection& selection, Header& header);

// An application counter shows only in use whether it is a total or a level.
void refresh_kinds(const Selection& selection, Header& header);

// `elapsed` has the length of each pass, or of the one interval.
RecordSet make_record_set(const Selection& selection, const TallyTable& table,
                          std::span<const Value> elapsed, const std::optional<Interval>& interval);

// Appends the row as a part, with the records of its events and metrics. If there is a
// `socket_time`, it is the time of the metrics that have socket-wide events.
void add_part(RecordSet& record_set, const Selection& selection, const TallyTable::Row& row,
              std::span<const Value> elapsed, std::span<const Value> socket_time = {});

// Whether the metric only gives another name to one event or metric.
bool is_alias(const Header& header, const Definition& metric);

// Why the value of a metric cannot be right, or null.
const Warning* implausibility(const std::string& unit, bool is_quantity, const Value& value);

// The first verdict of each group that holds for the totals.
std::vector<Verdict> find_verdicts(const Selection& selection, const TallyTable& table,
                                   std::span<const Value> elapsed);

}  // namespace pm
