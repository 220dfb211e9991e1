// Events written as pmu/term,term=value/, encoded by the PMU's formats and aliases in sysfs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/perf/event_detail.h"

namespace pm {

struct Term {
  std::string key;
  // Without its quotes.
  std::optional<std::string> value;
};

std::vector<Term> parse_terms(std::string_view text);

// Removes the terms that are no part of an encoding, and gives the value of name=, if any. Throws
// UsageError.
std::optional<std::string> take_general_terms(std::vector<Term>& terms);

// Encodes the terms for each of the PMUs that has the alias among them. Throws UsageError.
Event encode_terms(const std::vector<const Pmu*>& targets, const std::vector<Term>& terms,
                   PmuCatalog& pmus);

// An alias such as "tsc", on every PMU that has it. Throws UsageError if those are unrelated.
std::optional<Event> resolve_alias(std::string_view name, PmuCatalog& pmus);

// Spreads `value` over the bits of a format such as "config:0-7,32-35". False if it does not fit.
bool set_format_field(perf_event_attr& attr, std::string_view format, std::uint64_t value);

}  // namespace pm
