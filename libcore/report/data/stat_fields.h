// The fields of a measurement's records: the one table behind its CSV and its JSON.
#pragma once

#include <functional>

#include "model/result.h"
#include "report/data/fields.h"

namespace pm {

// Every record has the same fields, in the same order.
Fields record_fields(const Header& header, const RecordSet& record_set, const Record& record);

// The dimensions that a record is split along, as in its field `by`.
std::vector<Dimension> dimensions_of(const RecordSet& record_set, const Part& part);
// Appends the fields that say where a record was counted: its host, rank and part, with labels.
void add_place_fields(Fields& fields, const Header& header, const RecordSet& record_set,
                      const Record& record);

// What comes before the totals: each run, or the ranks and hosts that --per leaves.
void for_each_further_record_set(const Header& header, const Outcome& outcome,
                                 const std::function<void(const RecordSet&)>& take);

// A count is an integer, where it is whole.
FieldValue number_field(Number number, const Definition& definition);
// Absent unless the value is an estimate.
FieldValue coverage_field(const Value& value);
Fields check_fields(const Check& check);
Fields machine_fields(const MachineInfo& machine);

const char* name_of(Scope scope);

}  // namespace pm
