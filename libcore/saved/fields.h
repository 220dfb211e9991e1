// Reads the fields of a pm.stat document: the reverse of report/data/. Each
// function throws JsonFault.
#pragma once

#include "model/job.h"
#include "saved/coordinates.h"

namespace pm {

// The schema must be version 1 of `family`, such as "pm.stat/". `owner` comes before it in an
// error.
void require_schema(const JsonValue& schema, const std::string& family, std::string_view owner,
                    const char* remedy);
void require_stat_schema(const JsonValue& document);
Rank read_rank(const JsonValue& document, int number);
// All but the definitions and what is shown.
Header read_header(const JsonValue& document);
// All but the runs.
Outcome read_outcome(const JsonValue& ending);

// Of a document that has `merged`.
RankCoverage read_rank_coverage(const JsonValue& ending);

// Without the links to other definitions. A record will also do, for what it says of its name.
Definition read_definition(const JsonValue& json);

struct SavedRecord {
  Coordinates where;
  // Without definition, part and warning.
  Record record;
};
SavedRecord read_record(const JsonValue& json);

}  // namespace pm
