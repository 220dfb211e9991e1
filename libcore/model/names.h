// The names of values as users type them, and as they are told apart when groups share one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace pm {

struct GroupedName {
  // Empty for a value of no group.
  std::string_view group;
  std::string_view name;

  // GROUP.NAME, or only the name.
  [[nodiscard]] std::string qualified() const {
    return std::string{group} + (group.empty() ? "" : ".") + std::string{name};
  }
};

// The same text for names that differ only in a letter case without meaning.
std::string name_in_any_case(std::string_view name);

// The best match among `count` names: as it is, in another letter case, as GROUP.NAME, or without
// the proc:: that tables leave out.
std::optional<std::size_t> find_name(std::string_view typed, std::size_t count,
                                     const std::function<GroupedName(std::size_t)>& name_at);

}  // namespace pm
