#include "sources/cpu_amendment.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <map>
#include <mutex>
#include <set>

#include "base/shipped_files.h"
#include "base/suggest.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "pm/error.h"

namespace pm {
namespace {

// By its name or a PAPI preset's. Empty if it is no quantity.
std::string_view quantity_called(std::string_view name) {
  const auto is_named = [&](const JsonNode& node) { return equal_ignoring_case(node.text, name); };
  for (const JsonNode& entry : shipped_file("quantities.json")["quantities"].children) {
    if (is_named(entry["name"]) || std::ranges::any_of(entry["presets"].children, is_named))
      return entry["name"].text;
  }
  return {};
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

bool depends_on_itself(const JsonNode& quantities, std::string_view name) {
  std::set<std::string_view> reached{};
  const auto follow = [&](std::string_view quantity) {
    const JsonNode& definition = quantities[quantity];
    for (const JsonNode* part : {&definition, &definition["cpu_core"], &definition["cpu_atom"]})
      collect_quantities((*part)["formula"] ? (*part)["formula"].text : part->text, reached);
  };
  follow(name);
  for (std::size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const std::string_view quantity : std::set{reached}) follow(quantity);
  }
  return reached.contains(quantity_called(name));
}

bool is_quantity_definition(const JsonNode& node) {
  const auto is_text = [](const JsonNode& part) { return !trim(part.text).empty(); };
  return is_text(node) || is_text(node["formula"]) || is_text(node["unavailable"]);
}

class AmendedCpuFile {
 public:
  AmendedCpuFile(const JsonNode& shipped, const std::string& text, const std::string& path)
      : path_{path}, own_{text, path}, top_{shipped} {
    if (own_.top().type != JsonNode::Type::object) refuse(own_.top(), "this is not a JSON object");
    std::vector<JsonNode> sections{shipped.children.begin(), shipped.children.end()};
    for (const std::string_view key : {"events", "quantities", "constants", "pmus"}) {
      JsonNode section = own_.top()[key];
      if (!section) continue;
      if (section.type != JsonNode::Type::object)
        refuse(section, fmt::format("'{}' is not an object", key));
      std::vector<JsonNode> members{shipped[key].children.begin(), shipped[key].children.end()};
      for (const JsonNode& member : section.children) put(members, member);
      section.children = lists_.emplace_back(std::move(members));
      put(sections, section);
    }
    top_.children = lists_.emplace_back(std::move(sections));
    for (const JsonNode& quantity : own_.top()["quantities"].children) check_quantity(quantity);
    for (const JsonNode& event : own_.top()["events"].children) {
      if (event["terms"].text.empty())
        refuse(event, fmt::format("the event '{}' has no terms", event.key));
    }
    for (const JsonNode& constant : own_.top()["constants"].children) {
      if (constant.type != JsonNode::Type::number)
        refuse(constant, fmt::format("the constant '{}' is not a number", constant.key));
    }
  }

  [[nodiscard]] const JsonNode& top() const { return top_; }

 private:
  static void put(std::vector<JsonNode>& members, const JsonNode& member) {
    const auto old = std::ranges::find_if(
        members, [&](const JsonNode& each) { return equal_ignoring_case(each.key, member.key); });
    (old == members.end() ? members.emplace_back() : *old) = member;
  }

  [[noreturn]] void refuse(
      const JsonNode& node, const std::string& why,
      const std::string& remedy = "docs/reference/cpus.md describes the format") const {
    throw UsageError{fmt::format("{}:{}: {}", path_, node.line, why), remedy};
  }

  void check_quantity(const JsonNode& quantity) const {
    if (!equal_ignoring_case(quantity_called(quantity.key), quantity.key)) {
      std::vector<std::string> names;
      for (const JsonNode& entry : shipped_file("quantities.json")["quantities"].children)
        names.push_back(entry["name"].string());
      refuse(quantity, fmt::format("unknown quantity '{}'", quantity.key),
             did_you_mean(std::string{quantity.key}, names, "choose from " + join(names, ", ")));
    }
    const bool by_kind = static_cast<bool>(quantity["cpu_core"]);
    if (by_kind ? !std::ranges::all_of(quantity.children, is_quantity_definition)
                : !is_quantity_definition(quantity))
      refuse(quantity, fmt::format("'{}' has no formula", quantity.key));
    if (depends_on_itself(top_["quantities"], quantity.key)) {
      refuse(quantity, fmt::format("'{}' is defined in terms of itself", quantity.key),
             "define it by events");
    }
  }

  std::string path_;
  JsonDocument own_;
  std::deque<std::vector<JsonNode>> lists_;
  JsonNode top_;
};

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

const JsonNode& amended_cpu_file(const JsonNode& shipped) {
  const std::string path = shipped ? find_cpu_amendment(shipped["name"].text) : "";
  if (path.empty()) return shipped;

  static std::mutex mutex;
  // Never freed, since a report at exit may still use them.
  static auto& files = *new std::map<std::string, AmendedCpuFile>;
  const std::lock_guard lock{mutex};
  if (const auto known = files.find(path); known != files.end()) return known->second.top();
  const auto text = read_file(path);
  if (!text) {
    throw UsageError{fmt::format("cannot read the CPU file '{}': {}", path, error_text(errno)),
                     "make it a readable file, or remove it"};
  }
  return files.try_emplace(path, shipped, *text, path).first->second.top();
}

}  // namespace pm
