#include "counting/top_down.h"

#include "base/text.h"
#include "metrics/formula/formula.h"
#include "model/top_down_names.h"
#include "pm/error.h"

namespace pm {
namespace {

// The metrics of one group, with their values.
class TopDownTree {
 public:
  TopDownTree(const Header& header, RecordGrid::PartRecords values,
              std::span<const std::size_t> metrics)
      : header_{header}, values_{values} {
    for (const std::size_t index : metrics) {
      const Definition& metric = header.definitions[index];
      // Each name stands once, so a saved result cannot make a cycle that starts at the top.
      if (by_name_.try_emplace(metric.name, index).second && metric.is_in_tree())
        children_[metric.parent].push_back(index);
    }
    for (auto& entry : children_) {
      std::ranges::stable_sort(entry.second, std::greater{}, [this](std::size_t index) {
        return value(index).available() ? value(index).number : -Bounds{}.high;
      });
    }
  }

  // The empty name gives the top level.
  [[nodiscard]] std::vector<std::size_t> children(const std::string& name) const {
    const auto found = children_.find(name);
    return found == children_.end() ? std::vector<std::size_t>{} : found->second;
  }

  // Nothing if a value that decides it is unavailable.
  [[nodiscard]] std::optional<bool> is_over_threshold(std::size_t index) const {
    try {
      const Formula threshold{header_.definitions[index].threshold};
      const Value holds = threshold.evaluate([&](std::size_t operand) {
        const auto found = by_name_.find(threshold.operands()[operand]);
        return found == by_name_.end() ? missing_ : value(found->second);
      });
      if (holds.available() && value(index).available()) return holds.number != 0;
      return std::nullopt;
    } catch (const UsageError&) {
      return std::nullopt;
    }
  }

 private:
  [[nodiscard]] const Value& value(std::size_t index) const {
    const Record* record = values_[index];
    return record == nullptr ? missing_ : record->value;
  }

  const Header& header_;
  RecordGrid::PartRecords values_;
  Value missing_ = unavailable({});
  std::map<std::string, std::size_t> by_name_;
  std::map<std::string, std::vector<std::size_t>> children_;
};

// "cpu_atom" of cpu_atom.tma_retiring; empty on a CPU with one kind of core.
std::string core_kind_of(const Definition& metric) {
  return contains(metric.name, ".") ? metric.name.substr(0, metric.name.find('.')) : "";
}

// Empty if nothing at the top was measured.
std::string bottleneck_text(const Header& header, RecordGrid::PartRecords values,
                            const TopDownTree& tree, std::vector<std::size_t> level) {
  // Retiring is useful work, so any loss comes before it.
  std::stable_partition(level.begin(), level.end(), [&](std::size_t index) {
    return !is_useful_work(header.definitions[index].name);
  });
  const std::size_t classes = level.size();
  std::vector<std::string> path;
  std::vector<std::string> unknown;
  std::optional<std::size_t> last;
  while (!level.empty()) {
    std::optional<std::size_t> largest;
    for (const std::size_t index : level) {
      const auto is_over = tree.is_over_threshold(index);
      if (!is_over) unknown.push_back(header.definitions[index].name);
      if (is_over == true && !largest) largest = index;
    }
    if (!largest) break;
    if (last) path.push_back(header.definitions[*last].name);
    last = largest;
    level = tree.children(header.definitions[*last].name);
  }
  if (!last && unknown.size() == classes) return {};

  std::string text = "No class is over its threshold.";
  if (last) {
    const Definition& metric = header.definitions[*last];
    text = fmt::format("The bottleneck is {}{}{}.", metric.name, path.empty() ? "" : ", within ",
                       join(path, " > "));
    const std::string help = metric.help.substr(0, metric.help.find(". "));
    if (!help.empty()) text += " " + help + (help.ends_with('.') ? "" : ".");
    if (const Warning* warning = values[*last]->warning)
      text += fmt::format(" Its value is {}, so take this only as a hint.", warning->text);
  }
  if (!unknown.empty())
    text += fmt::format(" Not measured, and so not ruled out: {}.", join(unknown, ", "));
  return text;
}

}  // namespace

std::vector<TreeRow> follow_top_down(const Header& header, RecordGrid::PartRecords values,
                                     std::span<const std::size_t> metrics) {
  const TopDownTree tree{header, values, metrics};
  std::vector<TreeRow> rows;
  std::vector<TreeRow> waiting;
  const auto await = [&](const std::vector<std::size_t>& level, std::size_t depth) {
    const auto first = static_cast<std::ptrdiff_t>(waiting.size());
    for (const std::size_t index : level)
      waiting.push_back({index, depth, tree.is_over_threshold(index) == true});
    std::reverse(waiting.begin() + first, waiting.end());
  };
  std::vector<std::size_t> top = tree.children("");
  std::ranges::stable_sort(
      top, {}, [&](std::size_t index) { return core_kind_of(header.definitions[index]); });
  for (await(top, 0); !waiting.empty();) {
    const TreeRow row = rows.emplace_back(waiting.back());
    waiting.pop_back();
    if (row.is_over_threshold)
      await(tree.children(header.definitions[row.definition].name), row.depth + 1);
  }
  for (const std::size_t index : metrics) {
    if (!header.definitions[index].is_in_tree()) rows.push_back({index});
  }
  return rows;
}

std::string top_down_legend(const Header& header, std::span<const TreeRow> rows,
                            std::size_t metric_count) {
  if (rows.empty() || !header.definitions[rows[0].definition].is_in_tree()) return {};
  if (rows.size() >= metric_count) return "A * marks what is over its threshold.";
  return fmt::format(
      "A * marks what is over its threshold, and only that is broken down. --csv and --json have "
      "the other {}.",
      metric_count - rows.size());
}

void name_bottlenecks(const Header& header, const RecordSet& totals,
                      std::vector<Verdict>& verdicts) {
  if (std::ranges::none_of(header.definitions, &Definition::is_in_tree)) return;
  std::map<std::string, std::vector<std::size_t>> by_group;
  for (const std::size_t index : header.shown)
    by_group[header.definitions[index].group].push_back(index);

  const RecordGrid grid{totals};
  for (const auto& [group, metrics] : by_group) {
    const TopDownTree tree{header, grid[0], metrics};
    std::map<std::string, std::vector<std::size_t>> tops;
    for (const std::size_t index : tree.children(""))
      tops[core_kind_of(header.definitions[index])].push_back(index);
    if (!tops.empty())
      std::erase_if(verdicts, [&name = group](const Verdict& old) { return old.group == name; });
    for (const auto& [kind, top] : tops) {
      const std::string text = bottleneck_text(header, grid[0], tree, top);
      if (!text.empty())
        verdicts.push_back({group, kind.empty() ? text : fmt::format("{}: {}", kind, text)});
    }
  }
}

}  // namespace pm
