#include "metrics/groups/group.h"

#include <algorithm>
#include <set>

#include "base/json_file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

class GroupReader {
 public:
  GroupReader(std::string_view text, const std::string& file) : file_{text, file} {}

  Group read() {
    const Json& top = file_.top();
    check_members(top, {"schema", "name", "summary", "description", "metrics", "verdicts"});
    if (has_value_at(top, "schema") && text(top, "schema") != "pm.group/1") {
      refuse(
          value_at(top, "schema"),
          fmt::format("its schema is '{}', and this pm reads pm.group/1", string_at(top, "schema")),
          "upgrade pm");
    }
    Group group{required_text(top, "name"), text(top, "summary"), text(top, "description")};
    group.file = file_.name();
    for (const Json& entry : list(top, "metrics"))
      group.metrics.push_back(read_metric(entry, group));
    subject_ = "the group";
    if (group.metrics.empty()) refuse(top, "it has no \"metrics\"", example_);
    for (const Json& entry : list(top, "verdicts")) {
      subject_ = "a verdict";
      check_members(entry, {"when", "say"});
      group.verdicts.push_back({formula(entry, "when"), required_text(entry, "say"),
                                file_.line_of(value_at(entry, "when"))});
    }
    return group;
  }

 private:
  [[noreturn]] void refuse(const Json& value, const std::string& why,
                           const std::string& remedy) const {
    file_.refuse(value, fmt::format("in {}: {}", subject_, why), remedy);
  }

  // An unknown member, such as "author", is allowed, unless it looks like a misspelt known one.
  void check_members(const Json& object, const std::vector<std::string>& known) const {
    if (!object.is_object()) refuse(object, "this is not an object in { }", example_);
    std::set<std::string> seen;
    for (const auto& [name, member] : members_at(object)) {
      const std::string key = lowercase(name);
      if (!seen.insert(key).second)
        refuse(member, fmt::format("\"{}\" is given twice", name), "remove one");
      if (std::ranges::count(known, key) > 0) continue;
      if (const std::string hint = did_you_mean(key, known, ""); !hint.empty()) {
        refuse(member, fmt::format("\"{}\" is not known", name), hint);
      }
    }
  }

  [[nodiscard]] std::string text(const Json& object, std::string_view key) const {
    const Json& member = value_at(object, key);
    if (!member.is_null() && !member.is_string())
      refuse(member, fmt::format("\"{}\" is not text", key), "put it in double quotes");
    return std::string{trim(string_at(member))};
  }

  [[nodiscard]] std::string required_text(const Json& object, std::string_view key) const {
    std::string value = text(object, key);
    if (value.empty()) refuse(object, fmt::format("\"{}\" is missing or empty", key), example_);
    return value;
  }

  [[nodiscard]] const Json& list(const Json& object, std::string_view key) const {
    const Json& member = value_at(object, key);
    if (!member.is_null() && !member.is_array())
      refuse(member, fmt::format("\"{}\" is not a list in [ ]", key), example_);
    if (member.size() > group_metric_limit) {
      refuse(member, fmt::format("it has over {} {}", group_metric_limit, key),
             "split it into several groups");
    }
    return member;
  }

  [[nodiscard]] Formula formula(const Json& object, std::string_view key) const {
    const std::string source = required_text(object, key);
    try {
      return Formula{source};
    } catch (const UsageError& error) {
      refuse(value_at(object, key), error.what(), error.remedy());
    }
  }

  GroupMetric read_metric(const Json& entry, const Group& group) {
    subject_ = string_at(entry, "name").empty()
                   ? "a metric"
                   : fmt::format("metric '{}'", string_at(entry, "name"));
    check_members(entry, {"name", "formula", "unit", "help", "fallback_for", "if_kept"});
    GroupMetric metric{required_text(entry, "name"), formula(entry, "formula"),
                       text(entry, "unit"),          text(entry, "help"),
                       text(entry, "fallback_for"),  file_.line_of(value_at(entry, "formula"))};
    if (const Json& flag = value_at(entry, "if_kept"); !flag.is_null()) {
      if (!flag.is_boolean())
        refuse(flag, "\"if_kept\" is not true or false", "write it without quotes");
      metric.is_optional = flag.get<bool>();
    }
    const auto earlier = [&](const std::string& name) {
      return std::ranges::any_of(group.metrics, [&](const GroupMetric& other) {
        return equal_ignoring_case(other.name, name);
      });
    };
    if (is_reserved_name(metric.name))
      refuse(value_at(entry, "name"), "that name is reserved", "choose another");
    if (earlier(metric.name))
      refuse(value_at(entry, "name"), "an earlier metric has that name", "choose another");
    if (!metric.fallback_for.empty() && !earlier(metric.fallback_for)) {
      refuse(value_at(entry, "fallback_for"),
             fmt::format("no earlier metric is named '{}'", metric.fallback_for),
             "move it after that metric");
    }
    return metric;
  }

  JsonFile file_;
  std::string subject_ = "the group";
  std::string example_ =
      R"(a group looks like {"name": "FAULTS", "metrics": [{"name": "rate", "formula": "{page-faults} / time"}]})";
};

}  // namespace

bool is_reserved_name(std::string_view name) {
  return equal_ignoring_case(name, "elapsed") || equal_ignoring_case(name, "calls") ||
         equal_ignoring_case(name, "time");
}

Group parse_group(std::string_view text, const std::string& file) {
  return GroupReader{text, file}.read();
}

}  // namespace pm
