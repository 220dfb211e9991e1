#include "sources/cpu_amendment.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <map>
#include <mutex>
#include <set>

#include "base/json_file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "pm/error.h"
#include "sources/cpu_model.h"

namespace pm {
namespace {

// By its name or a PAPI preset's. Empty if it is no quantity.
std::string_view quantity_called(std::string_view name) {
  return string_at(quantity_entry(name), "name");
}

void collect_quantities(std::string_view formula, std::set<std::string_view>& found) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_'; };
  while (!formula.empty()) {
    auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(formula, in_name) - formula.begin());
    std::string_view name = formula.substr(0, length);
    if (formula[0] == '{' || formula[0] == '"') {
      length = std::min(formula.find(formula[0] == '{' ? '}' : '"', 1), formula.size() - 1) + 1;
      if (formula[0] == '{') name = trim(formula.substr(1, formula.find_first_of(":}") - 1));
    }
    if (const auto quantity = quantity_called(name); !quantity.empty()) found.insert(quantity);
    formula.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

bool depends_on_itself(const Json& quantities, std::string_view name) {
  std::set<std::string_view> reached{};
  const auto follow = [&](std::string_view quantity) {
    const Json& own = value_at(quantities, quantity);
    for (const Json* part : {&own, &value_at(own, "cpu_core"), &value_at(own, "cpu_atom")})
      collect_quantities(part->is_object() ? string_at(*part, "formula") : string_at(*part),
                         reached);
  };
  follow(name);
  for (std::size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const std::string_view quantity : std::set{reached}) follow(quantity);
  }
  return reached.contains(quantity_called(name));
}

bool is_quantity_definition(const Json& value) {
  return !trim(string_at(value)).empty() || !trim(string_at(value, "formula")).empty() ||
         !trim(string_at(value, "unavailable")).empty();
}

constexpr const char* see_cpu_file_format = "docs/reference/cpus.md describes the format";

// `amended` is the CPU file with the amendment applied.
void check_amended_quantity(const JsonFile& own, const std::string& name, const Json& quantity,
                            const Json& amended) {
  if (!equal_ignoring_case(quantity_called(name), name)) {
    std::vector<std::string> names;
    for (const Json& entry : quantity_entries()) names.push_back(string_at(entry, "name"));
    own.refuse(quantity, fmt::format("unknown quantity '{}'", name),
               did_you_mean(name, names, "choose from " + join(names, ", ")));
  }
  const bool by_kind = has_value_at(quantity, "cpu_core");
  if (by_kind ? !std::all_of(quantity.begin(), quantity.end(), is_quantity_definition)
              : !is_quantity_definition(quantity))
    own.refuse(quantity, fmt::format("'{}' has no formula", name), see_cpu_file_format);
  if (depends_on_itself(value_at(amended, "quantities"), name))
    own.refuse(quantity, fmt::format("'{}' is defined in terms of itself", name),
               "define it by events");
}

// Replaces the member that has this name in any letter case, or adds one.
void put_member(Json& object, const std::string& name, const Json& value) {
  const auto& members = members_at(object);
  const auto old = std::ranges::find_if(
      members, [&](const auto& member) { return equal_ignoring_case(member.first, name); });
  object[old == members.end() ? name : old->first] = value;
}

Json with_amendment(Json file, const JsonFile& own) {
  if (!own.top().is_object())
    own.refuse(own.top(), "this is not a JSON object", see_cpu_file_format);
  for (const char* key : {"events", "quantities", "constants", "pmus"}) {
    const Json& section = value_at(own.top(), key);
    if (!section.is_null() && !section.is_object())
      own.refuse(section, fmt::format("'{}' is not an object", key), see_cpu_file_format);
    for (const auto& [name, value] : members_at(section)) put_member(file[key], name, value);
  }
  for (const auto& [name, quantity] : members_at(own.top(), "quantities"))
    check_amended_quantity(own, name, quantity, file);
  for (const auto& [name, event] : members_at(own.top(), "events")) {
    if (string_at(event, "terms").empty())
      own.refuse(event, fmt::format("the event '{}' has no terms", name), see_cpu_file_format);
  }
  for (const auto& [name, constant] : members_at(own.top(), "constants")) {
    if (!constant.is_number())
      own.refuse(constant, fmt::format("the constant '{}' is not a number", name),
                 see_cpu_file_format);
  }
  return file;
}

}  // namespace

std::vector<std::string> user_group_folders() {
  const std::string search_path = environment_text("PM_GROUPS_PATH");
  std::vector<std::string> folders;
  for (const auto folder : split(search_path, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  const std::string config = environment_text("XDG_CONFIG_HOME");
  folders.push_back((config.empty() ? environment_text("HOME") + "/.config" : config) +
                    "/pm/groups");
  return folders;
}

std::string find_cpu_amendment(std::string_view cpu) {
  for (const std::string& folder : user_group_folders()) {
    std::string path = fmt::format("{}/cpus/{}.json", folder, cpu);
    if (path_exists(path)) return path;
  }
  return {};
}

const Json& amended_cpu_file(const Json& shipped) {
  const std::string path = shipped.is_null() ? "" : find_cpu_amendment(string_at(shipped, "name"));
  if (path.empty()) return shipped;

  static std::mutex mutex;
  // Never freed, since a report at exit may still use them.
  static auto& files = *new std::map<std::string, Json>;
  const std::lock_guard lock{mutex};
  if (const auto known = files.find(path); known != files.end()) return known->second;
  const auto text = read_file(path);
  if (!text) {
    throw UsageError{fmt::format("cannot read the CPU file '{}': {}", path, error_text(errno)),
                     "make it a readable file, or remove it"};
  }
  return files.emplace(path, with_amendment(shipped, JsonFile{*text, path})).first->second;
}

}  // namespace pm
