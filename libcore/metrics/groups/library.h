// Finds groups: by path, in the user's folders, or among the shipped ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/groups/group.h"

namespace pm {

// A name is looked for in PM_GROUPS_PATH, then in ~/.config/pm/groups, then among the shipped
// groups, in any letter case. A file is in our format or in LIKWID's. Throws UsageError.
Group find_group(const std::string& name_or_path);

// Whether it is the path of a group file, or a name that find_group() knows.
bool names_group(std::string_view text);

struct GroupEntry {
  std::string name;
  // Empty if its file is bad, which `problem` then explains.
  std::optional<Group> group;
  std::optional<Problem> problem;
};

// One for each name, in alphabetical order.
std::vector<GroupEntry> all_groups();

}  // namespace pm
