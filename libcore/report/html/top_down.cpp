// Where the pipeline slots went, as stacked bars of the metrics of groups/TMA.json.
#include <algorithm>

#include "base/text.h"
#include "model/whole_result.h"
#include "report/html/sections.h"

namespace pm {
namespace {

// A share of level 1, and the two that it is split into.
using SlotFamily = std::array<std::string_view, 3>;
constexpr std::array<SlotFamily, 5> slot_families{
    {{"retiring", "light_operations", "heavy_operations"},
     {"bad_speculation", "branch_mispredicts", "machine_clears"},
     {"frontend_bound", "fetch_latency", "fetch_bandwidth"},
     {"backend_bound", "memory_bound", "core_bound"},
     {"smt_contention"}}};

class TopDownBars {
 public:
  explicit TopDownBars(HtmlPage& page) : page_{page} {
    const auto& definitions = page.header.definitions;
    for (const SlotFamily& family : slot_families) {
      for (const std::string_view name : family) {
        auto index = find_definition(definitions, "TMA." + std::string{name});
        if (!index) index = find_definition(definitions, std::string{name});
        // An event of the same name is a count, not a share.
        if (index && !name.empty() &&
            (definitions[*index].unit == "share" || definitions[*index].unit == "%" ||
             definitions[*index].kind == Definition::Kind::metric))
          indices_[name] = *index;
      }
    }
  }

  [[nodiscard]] bool has(std::size_t part) const {
    return std::ranges::any_of(slot_families, [&](const SlotFamily& family) {
      return share(part, family[0]).has_value();
    });
  }

  [[nodiscard]] bool has_level_2() const {
    return std::ranges::any_of(slot_families, [&](const SlotFamily& family) {
      return share(0, family[0]) && (share(0, family[1]) || share(0, family[2]));
    });
  }

  [[nodiscard]] double sum(std::size_t part) const {
    double sum = 0;
    for (const SlotFamily& family : slot_families) sum += share(part, family[0]).value_or(0);
    return sum;
  }

  // Slots that no available share explains stay hatched; the others are not stretched over them.
  [[nodiscard]] std::string bar(std::size_t part, bool level_2) const {
    const double whole = std::max(1.0, sum(part));
    std::string markup;
    for (std::size_t i = 0; i < slot_families.size(); ++i) {
      const SlotFamily& family = slot_families.at(i);
      const double width = share(part, family[0]).value_or(0);
      if (width <= 0) continue;
      std::string inside = segment(part, family[0], width, "");
      if (level_2 && !family[1].empty()) {
        const double both = std::max(
            width, share(part, family[1]).value_or(0) + share(part, family[2]).value_or(0));
        inside = segment(part, family[1], both, "") + segment(part, family[2], both, " second");
      }
      markup += fmt::format(R"(<div class="slots{}" style="width:{:.2f}%">{}</div>)", i,
                            100 * width / whole, inside);
    }
    return "<div class=\"stack gap\">" + markup + "</div>";
  }

  std::string key() {
    std::string markup;
    for (std::size_t i = 0; i < slot_families.size(); ++i) {
      std::string lines;
      for (const std::string_view name : slot_families.at(i)) {
        if (const Record* found = record(0, name)) {
          lines += fmt::format("<p><span>{}</span><span>{}</span></p>", replaced(name, "_", " "),
                               page_.value(found));
        }
      }
      if (!lines.empty()) markup += fmt::format("<div class=\"slots{}\">{}</div>", i, lines);
    }
    return "<div class=\"slot-key\">" + markup + "</div>";
  }

 private:
  [[nodiscard]] const Record* record(std::size_t part, std::string_view name) const {
    const auto index = indices_.find(name);
    return index == indices_.end() ? nullptr : page_.grid[part][index->second];
  }

  // Nothing unless it can be drawn.
  [[nodiscard]] std::optional<double> share(std::size_t part, std::string_view name) const {
    const Record* found = record(part, name);
    if (found == nullptr || !found->value.available()) return std::nullopt;
    const bool percent = page_.header.definitions[found->definition].unit == "%";
    const auto fraction = static_cast<double>(found->value.number / (percent ? 100 : 1));
    return fraction >= 0 && fraction <= 1 + 1e-9 ? std::optional{fraction} : std::nullopt;
  }

  [[nodiscard]] std::string segment(std::size_t part, std::string_view name, double whole,
                                    const char* more_classes) const {
    const double fraction = share(part, name).value_or(0);
    if (fraction <= 0) return {};
    const bool estimated = record(part, name)->value.status == Status::estimated;
    return fmt::format(
        R"(<span class="slot{0}{1}" style="width:{2:.2f}%" title="{3}: {4}{5:.2f} %">)"
        "<span><i>{3} </i>{4}{5:.1f} %</span></span>",
        more_classes, estimated ? " estimated" : "", 100 * fraction / whole,
        replaced(name, "_", " "), estimated ? "~" : "", 100 * fraction);
  }

  HtmlPage& page_;
  std::map<std::string_view, std::size_t> indices_;
};

std::string labelled_bar(const std::string& label, const std::string& bar) {
  return "<div class=\"labelled\"><span>" + html_text(label) + "</span>" + bar + "</div>\n";
}

}  // namespace

std::string html_top_down(HtmlPage& page) {
  TopDownBars bars{page};
  std::string markup;
  if (bars.has(0)) {
    std::string body = page.verdicts("TMA") + labelled_bar("level 1", bars.bar(0, false));
    if (bars.has_level_2()) body += labelled_bar("level 2", bars.bar(0, true));
    body += bars.key();
    if (const double sum = bars.sum(0); sum < 0.98 || sum > 1.02) {
      body += html_aside(fmt::format(
          "The usable shares of level 1 add up to {:.1f} %, so {}.", 100 * sum,
          sum < 1 ? "the rest of the bar is unknown" : "the bar is scaled down to fit"));
    }
    markup = html_card("", body);
  }
  std::vector<std::string> rows;
  for (const std::size_t i : page.costliest_first) {
    const Part& part = page.totals.parts[i];
    if (i != 0 && bars.has(i) && (part.region.empty() || part.dimension == Dimension::none))
      rows.push_back(labelled_bar(part_words(part), bars.bar(i, false)));
  }
  if (!rows.empty()) markup += html_card("Level 1 of each part", folded_list(rows, "", "", 32));
  return markup.empty() ? "" : html_aside("Shares of all pipeline slots.") + markup;
}

}  // namespace pm
