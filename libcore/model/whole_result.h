// A measurement that is over, and the names in it.
#pragma once

#include <tuple>

#include "model/result.h"

namespace pm {

struct WholeResult {
  Header header;
  RecordSet totals;
  Outcome outcome;
};

// What matches a definition between measurements: its group, its name, and how many before it
// have both, since an event can be named twice.
using DefinitionKey = std::tuple<std::string, std::string, std::size_t>;
std::vector<DefinitionKey> keys_of(const std::vector<Definition>& definitions);

// The first of several headers, with the names of all.
class HeaderUnion {
 public:
  // The position in `header` of each of the other's definitions.
  std::vector<std::size_t> add(const Header& other);
  static Definition renumbered(Definition definition, const std::vector<std::size_t>& positions);

  Header header;

 private:
  std::map<DefinitionKey, std::size_t> positions_;
};

// By a name as users type it: in any letter case, as GROUP.NAME, or as the table shortens it.
std::optional<std::size_t> find_definition(const std::vector<Definition>& definitions,
                                           const std::string& name);

}  // namespace pm
