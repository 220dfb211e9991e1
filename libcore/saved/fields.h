// Reads the fields of a pm.stat document: the reverse of stat_fields.cpp and stat_json.cpp. Each
// function throws JsonFault.
#pragma once

#include "model/job.h"
#include "saved/json_stream.h"

namespace pm {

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
  // Its interval, run, rank or host, and nothing else.
  RecordSet where;
  Part part;
  // Without definition, part and warning.
  Record record;
};
SavedRecord read_record(const JsonValue& json);

}  // namespace pm
