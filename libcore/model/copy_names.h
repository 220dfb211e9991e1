// An event that is counted twice, in two passes or kernel groups, has the copy NAME#2.
#pragma once

#include <string>

namespace pm {

// The first copy is the original.
inline std::string copy_name(const std::string& name, std::size_t copy) {
  return copy == 1 ? name : name + "#" + std::to_string(copy);
}

inline std::string original_name(const std::string& name) {
  const std::size_t mark = name.find_last_not_of("0123456789");
  return mark < name.size() - 1 && name[mark] == '#' ? name.substr(0, mark) : name;
}

inline bool is_copy_name(const std::string& name) { return original_name(name) != name; }

}  // namespace pm
