// Finds groups: by path, in the user's folders, among the shipped ones, or in the vendor's files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/groups/group.h"
#include "sources/catalog.h"

namespace pm {

// A name is looked for in PM_GROUPS_PATH, then in ~/.config/pm/groups, then among the shipped
// groups, and then in PM_EVENTS_PATH, in any letter case. A file is in our format or in LIKWID's.
// Throws UsageError.
Group find_group(const std::string& name_or_path, Catalog& catalog, const Target& target);

// Whether it is the path of a group file, or a name that find_group() knows. A vendor's group needs
// its prefix here, since names such as Branches are events too.
bool names_group(std::string_view text);

struct GroupEntry {
  std::string name;
  // Empty if its file is bad, which `problem` then explains.
  std::optional<Group> group;
  std::optional<Problem> problem;
};

// The user's and the shipped ones: one for each name, in alphabetical order.
std::vector<GroupEntry> all_groups();

// The names by which find_group() gives the vendor's groups.
std::vector<std::string> names_for_vendor_groups(Machine& machine);

}  // namespace pm
