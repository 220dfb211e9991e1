#include "metrics/groups/library.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "base/shipped_files.h"
#include "base/suggest.h"
#include "base/text.h"
#include "metrics/likwid/file.h"
#include "metrics/vendor/group.h"
#include "os/files.h"
#include "pm/error.h"
#include "sources/cpu_amendment.h"
#include "sources/perf/names/tables.h"

namespace pm {
namespace {

bool is_json_file(std::string_view name) { return lowercase(name).ends_with(".json"); }
bool is_group_file(std::string_view name) {
  return is_json_file(name) || lowercase(name).ends_with(".txt");
}

// A folder of groups may hold notes too.
bool is_note_file(const std::string& path) {
  return !is_json_file(path) &&
         !contains(lowercase(read_file(path, group_file_limit_bytes).value_or("eventset")),
                   "eventset");
}

std::string file_stem(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return std::string{path.substr(0, path.rfind('.'))};
}

std::vector<std::string> user_group_files() {
  std::vector<std::string> files;
  for (const std::string& folder : user_group_folders()) {
    for (const auto& name : list_folder(folder)) {
      if (is_group_file(name) && !name.starts_with('.'))
        files.push_back(fmt::format("{}/{}", folder, name));
    }
  }
  return files;
}

Group load_group_file(const std::string& path) {
  const auto text = read_file(path, group_file_limit_bytes);
  if (!text) {
    const std::string why = errno == EFBIG ? "it is over the limit of 1 MiB" : error_text(errno);
    throw UsageError{fmt::format("cannot read the group file '{}': {}", path, why),
                     "pm-list groups lists the groups that have names"};
  }
  // The name of a pipe, or of a file without an extension, does not tell the format.
  const auto first = text->find_first_not_of("\xef\xbb\xbf \t\r\n");
  const bool json =
      is_json_file(path) || (first != std::string::npos && contains("{[/", text->substr(first, 1)));
  return json ? parse_group(*text, path) : parse_likwid_group(*text, file_stem(path), path);
}

// Of the shipped files at the top, only the list of quantities is no group.
bool is_shipped_group(std::string_view name) {
  return !contains(name, "/") && !equal_ignoring_case(name, "quantities") &&
         shipped_text(fmt::format("{}.json", name));
}

std::optional<Group> shipped_group(const std::string& name) {
  if (!is_shipped_group(name)) return std::nullopt;
  Group group = parse_group(shipped_text(name + ".json").value(), name + ".json");
  group.file.clear();
  return group;
}

}  // namespace

Group find_group(const std::string& name_or_path, Catalog& catalog, const Target& target) {
  if (contains(name_or_path, "/") || is_group_file(name_or_path))
    return load_group_file(name_or_path);
  const std::string name{trim(name_or_path)};
  // A file is usually named after its group, which spares reading the others.
  const auto files = user_group_files();
  for (const auto& path : files) {
    if (equal_ignoring_case(file_stem(path), name) && !is_note_file(path))
      return load_group_file(path);
  }
  if (auto group = files.empty() ? shipped_group(name) : std::nullopt) return std::move(*group);

  std::vector<std::string> names;
  constexpr const char* listing = "pm-list groups lists them";
  std::string hint = listing;
  for (GroupEntry& entry : all_groups()) {
    if (entry.group && equal_ignoring_case(entry.name, name)) return std::move(*entry.group);
    if (entry.problem) hint = "it may be in a file that cannot be used: " + entry.problem->cause;
    names.push_back(entry.name);
  }
  if (path_exists(name)) return load_group_file(name);
  if (auto group = find_vendor_group(name, catalog, target)) return std::move(*group);
  const std::size_t own_names = names.size();
  std::ranges::copy(names_for_vendor_groups(catalog.machine()), std::back_inserter(names));
  if (names.size() == own_names && hint == listing)
    hint += ", and the vendor's too if PM_EVENTS_PATH is set";
  hint = did_you_mean(name, names, hint);
  names.resize(own_names);
  // LIKWID's L2CACHE and TLB_DATA are parts of L2 and TLB.
  const auto wider = std::ranges::find_if(
      names.rbegin(), names.rend(),
      [&](const std::string& each) { return lowercase(name).starts_with(lowercase(each)); });
  if (wider != names.rend())
    hint = fmt::format("did you mean {}? LIKWID's own groups load by path: -g FILE.txt", *wider);
  if (contains(name, ":")) hint = "LIKWID's EVENT:COUNTER lists go after -e";
  throw UsageError{fmt::format("unknown group '{}'", name),
                   with_table_problem(hint, catalog.machine())};
}

bool names_group(std::string_view text) {
  if (is_group_file(text) || is_shipped_group(text) || is_vendor_group_name(text)) return true;
  return !user_group_files().empty() &&
         std::ranges::any_of(all_groups(), [&](const GroupEntry& entry) {
           return equal_ignoring_case(entry.name, text);
         });
}

std::vector<GroupEntry> all_groups() {
  std::map<std::string, GroupEntry> by_name;
  const auto add = [&by_name](const GroupEntry& entry) {
    by_name.try_emplace(lowercase(entry.name), entry);
  };
  for (const auto& path : user_group_files()) {
    if (is_note_file(path)) continue;
    try {
      const Group group = load_group_file(path);
      add({group.name, group});
    } catch (const UsageError& error) {
      add({file_stem(path), std::nullopt, Problem{error.what(), error.remedy()}});
    }
  }
  for (const auto& name : shipped_names("")) {
    if (const auto group = shipped_group(name)) add({group->name, group});
  }
  std::vector<GroupEntry> entries;
  entries.reserve(by_name.size());
  for (auto& entry : by_name) entries.push_back(std::move(entry.second));
  return entries;
}

std::vector<std::string> names_for_vendor_groups(Machine& machine) {
  std::vector<std::string> names = vendor_group_names(machine);
  if (names.empty()) return names;
  std::set<std::string> taken{"all"};
  for (const GroupEntry& entry : all_groups()) taken.insert(lowercase(entry.name));
  for (std::string& name : names) {
    if (taken.contains(lowercase(name))) name.insert(0, vendor_group_prefix);
  }
  return names;
}

}  // namespace pm
