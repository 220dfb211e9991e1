#include "metrics/groups/group.h"

#include <algorithm>
#include <set>

#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

class GroupReader {
 public:
  explicit GroupReader(const std::string& file) : file_{file} {}

  Group read(const JsonNode& top) {
    check_members(top, {"schema", "name", "summary", "description", "metrics", "verdicts"});
    if (top["schema"] && text(top, "schema") != "pm.group/1") {
      refuse(top["schema"],
             fmt::format("its schema is '{}', and this pm reads pm.group/1", top["schema"].text),
             "upgrade pm");
    }
    Group group{required_text(top, "name"), text(top, "summary"), text(top, "description")};
    group.file = file_;
    for (const JsonNode& entry : list(top, "metrics"))
      group.metrics.push_back(read_metric(entry, group));
    subject_ = "the group";
    if (group.metrics.empty()) refuse(top, "it has no \"metrics\"", example_);
    for (const JsonNode& entry : list(top, "verdicts")) {
      subject_ = "a verdict";
      check_members(entry, {"when", "say"});
      group.verdicts.push_back(
          {formula(entry, "when"), required_text(entry, "say"), entry["when"].line});
    }
    return group;
  }

 private:
  [[noreturn]] void refuse(const JsonNode& node, const std::string& why,
                           const std::string& remedy) const {
    throw UsageError{fmt::format("{}:{}: in {}: {}", file_, node.line, subject_, why), remedy};
  }

  // Members of the user's own, such as "author", may stay; one that is nearly ours is a slip.
  void check_members(const JsonNode& object, const std::vector<std::string>& known) const {
    if (object.type != JsonNode::Type::object)
      refuse(object, "this is not an object in { }", example_);
    std::set<std::string> seen;
    for (const JsonNode& member : object.children) {
      const std::string key = lowercase(member.key);
      if (!seen.insert(key).second)
        refuse(member, fmt::format("\"{}\" is given twice", member.key), "remove one");
      if (std::ranges::count(known, key) > 0) continue;
      if (const std::string hint = did_you_mean(key, known, ""); !hint.empty()) {
        refuse(member, fmt::format("\"{}\" is not known", member.key), hint);
      }
    }
  }

  [[nodiscard]] std::string text(const JsonNode& object, std::string_view key) const {
    const JsonNode& member = object[key];
    if (member && member.type != JsonNode::Type::string)
      refuse(member, fmt::format("\"{}\" is not text", key), "put it in double quotes");
    return std::string{trim(member.text)};
  }

  [[nodiscard]] std::string required_text(const JsonNode& object, std::string_view key) const {
    std::string value = text(object, key);
    if (value.empty()) refuse(object, fmt::format("\"{}\" is missing or empty", key), example_);
    return value;
  }

  [[nodiscard]] std::span<const JsonNode> list(const JsonNode& object, std::string_view key) const {
    const JsonNode& member = object[key];
    if (member && member.type != JsonNode::Type::array)
      refuse(member, fmt::format("\"{}\" is not a list in [ ]", key), example_);
    if (member.children.size() > group_metric_limit) {
      refuse(member, fmt::format("it has over {} {}", group_metric_limit, key),
             "split it into several groups");
    }
    return member.children;
  }

  [[nodiscard]] Formula formula(const JsonNode& object, std::string_view key) const {
    const std::string source = required_text(object, key);
    try {
      return Formula{source};
    } catch (const UsageError& error) {
      refuse(object[key], error.what(), error.remedy());
    }
  }

  GroupMetric read_metric(const JsonNode& entry, const Group& group) {
    subject_ =
        entry["name"].text.empty() ? "a metric" : fmt::format("metric '{}'", entry["name"].text);
    check_members(entry, {"name", "formula", "unit", "help", "fallback_for"});
    GroupMetric metric{required_text(entry, "name"), formula(entry, "formula"),
                       text(entry, "unit"),          text(entry, "help"),
                       text(entry, "fallback_for"),  entry["formula"].line};
    const auto earlier = [&](const std::string& name) {
      return std::ranges::any_of(group.metrics, [&](const GroupMetric& other) {
        return equal_ignoring_case(other.name, name);
      });
    };
    if (is_reserved_name(metric.name))
      refuse(entry["name"], "that name is reserved", "choose another");
    if (earlier(metric.name))
      refuse(entry["name"], "an earlier metric has that name", "choose another");
    if (!metric.fallback_for.empty() && !earlier(metric.fallback_for)) {
      refuse(entry["fallback_for"],
             fmt::format("no earlier metric is named '{}'", metric.fallback_for),
             "move it after that metric");
    }
    return metric;
  }

  const std::string& file_;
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
  return read_group(JsonDocument{text, file}.top(), file);
}

Group read_group(const JsonNode& top, const std::string& file) {
  return GroupReader{file}.read(top);
}

}  // namespace pm
