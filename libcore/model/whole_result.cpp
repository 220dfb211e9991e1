#include "model/whole_result.h"

#include <algorithm>

#include "base/text.h"
#include "model/names.h"

namespace pm {

std::vector<DefinitionKey> keys_of(const std::vector<Definition>& definitions) {
  std::map<std::pair<std::string, std::string>, std::size_t> seen;
  std::vector<DefinitionKey> keys;
  keys.reserve(definitions.size());
  for (const Definition& each : definitions)
    keys.emplace_back(each.group, each.name, seen[{each.group, each.name}]++);
  return keys;
}

std::vector<std::size_t> HeaderUnion::add(const Header& other) {
  const std::size_t known = header.definitions.size();
  if (known == 0) {
    header = other;
    header.definitions.clear();
    header.shown.clear();
  }
  std::vector<std::size_t> positions;
  for (DefinitionKey& key : keys_of(other.definitions))
    positions.push_back(positions_.try_emplace(std::move(key), positions_.size()).first->second);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Definition& definition = other.definitions[i];
    if (positions[i] >= known) header.definitions.push_back(renumbered(definition, positions));
    header.definitions[positions[i]].never_available &= definition.never_available;
    header.definitions[positions[i]].user_only |= definition.user_only;
  }
  for (const std::size_t index : other.shown) {
    if (positions[index] >= known) header.shown.push_back(positions[index]);
  }
  return positions;
}

Definition HeaderUnion::renumbered(Definition definition,
                                   const std::vector<std::size_t>& positions) {
  for (std::size_t& operand : definition.operands) operand = positions[operand];
  if (definition.beside) definition.beside = positions[*definition.beside];
  return definition;
}

std::optional<std::size_t> find_definition(const std::vector<Definition>& definitions,
                                           const std::string& name) {
  if (equal_ignoring_case(name, "time") && !definitions.empty()) return 0;
  return find_name(name, definitions.size(), [&](std::size_t index) {
    return GroupedName{definitions[index].group, definitions[index].name};
  });
}

}  // namespace pm
