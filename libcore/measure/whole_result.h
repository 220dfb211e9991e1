// A measurement that is over, and the names in it.
#pragma once

#include <tuple>

#include "measure/result.h"

namespace pm {

struct WholeResult {
  Header header;
  Slice totals;
  Outcome outcome;

  // The record for all of the target, or null.
  [[nodiscard]] const Record* total_of(std::size_t definition) const;
};

// What matches a definition between measurements: its group, its name, and how many before it
// have both, since an event can be named twice.
using DefinitionKey = std::tuple<std::string, std::string, std::size_t>;
std::vector<DefinitionKey> keys_of(const std::vector<Definition>& definitions);

// By a name as users type it: in any letter case, as GROUP.NAME, or as the table shortens it.
std::optional<std::size_t> find_definition(const std::vector<Definition>& definitions,
                                           const std::string& name);

}  // namespace pm
