// The fields of a measurement's records: the one table behind its CSV and its JSON.
#pragma once

#include "measure/result.h"
#include "report/fields.h"

namespace pm {

// Every record has the same fields, in the same order.
Fields record_fields(const Header& header, const Slice& slice, const Record& record);

const char* name_of(Scope scope);

}  // namespace pm
