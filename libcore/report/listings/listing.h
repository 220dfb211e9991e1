// What pm-list shows, and the writing of it in each format.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "counting/inventory.h"
#include "os/output/output.h"
#include "report/data/fields.h"
#include "report/format.h"
#include "sources/perf/doctor.h"
#include "stat/program_counters.h"

namespace pm {

struct Listing {
  // Of the JSON document's list, and of its schema.
  std::string key;
  std::string schema;
  // The fields that every row has, for CSV without rows.
  Fields columns;
  std::vector<Fields> rows;
  // For each row, a list of objects that stands in JSON for its field of the name `nested_key`.
  std::string nested_key;
  std::vector<std::vector<Fields>> nested;
  Notes notes;
  // Takes the width for paragraphs, and whether to use colour.
  std::function<std::string(std::size_t, bool)> table;
};

// Each refers to its argument. With `folded`, the table has a row for each subsystem's tracepoints.
Listing event_listing(const EventInventory& inventory, bool folded);
Listing source_listing(const std::vector<SourceEntry>& sources);
Listing encoding_listing(const std::vector<KernelEvent>& events);
Listing counter_listing(const ProgramCounters& program);
Listing doctor_listing(const std::vector<Finding>& findings);
// With `detailed`, the table has each group's formulas, events and description.
Listing group_listing(const std::vector<GroupReport>& groups, bool detailed);

void write_listing(const Listing& listing, Format format, Output& output);

template <typename Entry>
Listing listing_of(const std::string& key, const std::string& schema,
                   const std::vector<Entry>& entries, Fields (*fields)(const Entry&)) {
  Listing listing{key, schema, fields(Entry{})};
  std::ranges::transform(entries, std::back_inserter(listing.rows), fields);
  return listing;
}

inline FieldValue reason_field(const std::optional<Problem>& problem) {
  return text_or_null(problem ? problem->text() : "");
}

}  // namespace pm
