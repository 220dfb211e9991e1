// The totals of CPUs, cores, sockets or nodes, laid out as the machine is.
#include <algorithm>

#include "base/text.h"
#include "report/html/scale.h"
#include "report/html/sections.h"
#include "topology/topology.h"

namespace pm {
namespace {

// Up to this many, a cell has room for its value.
constexpr std::size_t most_roomy_cells = 32;

std::string cluster_words(const Part& part) {
  std::vector<std::string> names;
  if (part.socket) names.push_back(fmt::format("socket {}", *part.socket));
  if (part.node) names.push_back(fmt::format("node {}", *part.node));
  return join(names, ", ");
}

class HeatMap {
 public:
  HeatMap(const HtmlPage& page, std::span<const std::size_t> parts, std::size_t index)
      : page_{page}, parts_{parts}, index_{index}, definition_{page.header.definitions[index]} {
    for (const std::size_t part : parts) {
      const Record* record = page.available(part, index);
      if (record == nullptr) continue;
      if (least_ == nullptr || record->value.number < least_->value.number) least_ = record;
      if (most_ == nullptr || record->value.number > most_->value.number) most_ = record;
    }
    if (!empty()) scale_ = scale_from_zero(least_->value.number, most_->value.number);
  }

  [[nodiscard]] bool empty() const { return most_ == nullptr; }

  [[nodiscard]] std::string markup() const {
    std::string markup =
        parts_.size() <= most_roomy_cells ? "<div class=\"heat roomy\">" : "<div class=\"heat\">";
    for (std::size_t i = 0; i < parts_.size();) {
      const std::string cluster = cluster_words(part(i));
      markup += "<div class=\"cluster\">" + (cluster.empty() ? "" : "<h4>" + cluster + "</h4>");
      while (i < parts_.size() && cluster_words(part(i)) == cluster) markup += core(i);
      markup += "</div>\n";
    }
    const auto extreme = [&](const Record& record) {
      return html_text(value_words(record.value, definition_) + " on " +
                       part_label(page_.totals.parts[record.part]));
    };
    return markup + "</div>" +
           heat_legend(amount_words(scale_.low, definition_),
                       amount_words(std::max<Number>(most_->value.number, 0), definition_)) +
           html_aside(least_ == most_
                          ? ""
                          : "Most: " + extreme(*most_) + ". Least: " + extreme(*least_) + ".");
  }

 private:
  [[nodiscard]] const Part& part(std::size_t i) const { return page_.totals.parts[parts_[i]]; }

  // The hardware threads of a core stand above each other. Moves `i` past them.
  std::string core(std::size_t& i) const {
    const Part& first = part(i);
    std::string cells = cell(i++);
    while (first.core && i < parts_.size() && part(i).core == first.core &&
           part(i).socket == first.socket && part(i).node == first.node)
      cells += cell(i++);
    return "<div>" + cells + "</div>";
  }

  [[nodiscard]] std::string cell(std::size_t i) const {
    const Record* record = page_.grid[parts_[i]][index_];
    const bool known = record != nullptr && record->value.available();
    const bool estimated = known && record->value.status == Status::estimated;
    std::string words = record == nullptr ? "no value" : value_words(record->value, definition_);
    if (known && record->warning != nullptr) words += " !";
    const std::string label = part_label(part(i));
    std::string inside =
        part(i).id.value_or(no_node) == no_node ? "?" : std::to_string(*part(i).id);
    if (parts_.size() <= most_roomy_cells) inside = label + "<b>" + html_text(words) + "</b>";
    return fmt::format(R"(<span class="{}{}" title="{}{}: {}">{}</span>)",
                       known ? fmt::format("h{}", heat_shade(scale_, record->value.number)) : "gap",
                       estimated ? " estimated" : "", label,
                       part(i).core ? fmt::format(", core {}", *part(i).core) : "",
                       html_text(words), inside);
  }

  const HtmlPage& page_;
  std::span<const std::size_t> parts_;
  std::size_t index_;
  const Definition& definition_;
  const Record* least_ = nullptr;
  const Record* most_ = nullptr;
  LinearScale scale_;
};

std::string heat_maps_by(HtmlPage& page, Dimension split) {
  std::vector<std::size_t> parts = page.parts_by(split);
  if (parts.empty()) return {};
  const auto& all = page.totals.parts;
  std::ranges::stable_sort(
      parts, [&](std::size_t a, std::size_t b) { return before_in_topology(all[a], all[b]); });
  const bool large = parts.size() > 128;
  std::vector<std::string> cards;
  std::vector<std::size_t> mapped = page.columns_of(parts);
  if (page.grid.is_sparse(parts, mapped.size())) mapped.clear();
  for (const std::size_t index : mapped) {
    const HeatMap map{page, parts, index};
    if (map.empty()) continue;
    cards.push_back(html_card(
        fmt::format("{} <small>per {}</small>", page.name(index), dimension_info(split).noun),
        map.markup(), !large || cards.empty()));
  }
  std::string lead;
  if (split == Dimension::cpu && !cards.empty()) {
    const bool placed = std::ranges::any_of(
        parts, [&](std::size_t i) { return all[i].core || all[i].socket || all[i].node; });
    lead = placed
               ? "By socket, node and core. The hardware threads of a core stand above each other."
               : "By number: the result does not say where each CPU lies in the machine.";
  }
  if (parts.size() > most_roomy_cells && !cards.empty())
    lead += fmt::format(" A cell has its {}'s number; pointing at it shows the value.",
                        dimension_info(split).noun);
  const char* layout = large               ? "<div>"
                       : parts.size() <= 4 ? "<div class=\"cards small\">"
                                           : "<div class=\"cards\">";
  return html_aside(lead) + folded_list(cards, layout, "</div>", 24) +
         html_card(fmt::format("The values of each {}", dimension_info(split).noun),
                   html_part_table(page, parts), cards.empty());
}

}  // namespace

bool before_in_topology(const Part& a, const Part& b) {
  return std::tie(a.region, a.dimension, a.socket, a.node, a.core, a.id) <
         std::tie(b.region, b.dimension, b.socket, b.node, b.core, b.id);
}

std::string html_heat_maps(HtmlPage& page) {
  std::string markup;
  for (const DimensionInfo& info : dimensions) {
    if (info.is_hardware) markup += heat_maps_by(page, info.dimension);
  }
  return markup;
}

}  // namespace pm
