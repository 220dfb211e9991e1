// The fields of a measurement's records: the one table behind its CSV and its JSON.
#pragma once

#include <array>

#include "model/result.h"
#include "report/data/fields.h"

namespace pm {

// Every record has the same fields, in the same order.
Fields record_fields(const Header& header, const Slice& slice, const Record& record);

// What comes before the totals: each run, or the ranks and hosts that --per leaves.
void for_each_further_slice(const Header& header, const Outcome& outcome,
                            const std::function<void(const Slice&)>& take);

// A count is an integer, where it is whole.
FieldValue number_field(Number number, const Definition& definition);
// Absent unless the value is an estimate.
FieldValue coverage_field(const Value& value);
Fields machine_fields(const MachineInfo& machine);

// The words that files have for each enumerator.
inline constexpr std::array status_names{"counted", "estimated", "unavailable"};
inline constexpr std::array scope_names{"target", "command", "device", "socket", "machine"};
inline constexpr std::array kind_names{"total", "level", "metric"};
inline constexpr std::array aggregate_names{"sum", "max", "mean", "last"};
inline constexpr std::array target_names{"command", "process", "cpus", "cgroup"};

const char* name_of(Scope scope);

}  // namespace pm
