#include <algorithm>
#include <set>

#include "base/escape.h"
#include "base/text.h"
#include "report/text/layout.h"
#include "report/topology/boxes.h"
#include "report/topology/report.h"
#include "report/topology/words.h"

namespace pm {
namespace {

constexpr std::string_view topology_style = R"(<style>
text { fill: #1f2933 }
.title { font-size: 15px; font-weight: bold }
.note { font-size: 11px; fill: #52606d }
.socket rect { fill: #f5f7fa; stroke: #9aa5b1 }
.socket text { font-weight: bold }
.node rect { fill: #fde9c4 }
.cache rect { fill: #d9e8fb }
.core rect { fill: #d5dbe1 }
.efficiency rect { fill: #e4dbf5 }
.allowed rect { fill: #bfe8c9 }
.forbidden rect { fill: #fff; stroke: #9aa5b1; stroke-dasharray: 2 }
.forbidden text { fill: #7b8794 }
.selected rect { fill: #1b6ec2 }
.selected text { fill: #fff }
</style>
)";

constexpr int page_margin = 16;
constexpr int page_heading_height = 64;

std::string svg_character_data(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    result += contains("<>&", {&c, 1}) ? fmt::format("&#{};", int{c}) : std::string{c};
  }
  // Valid UTF-8, but not valid XML.
  for (const char* noncharacter : {"\uFFFE", "\uFFFF"}) {
    for (auto at = result.find(noncharacter); at != std::string::npos;
         at = result.find(noncharacter, at)) {
      result.replace(at, 3, "\uFFFD");
    }
  }
  return result;
}

const char* box_class(const TopologyBox& box, const Topology& topology,
                      const std::set<int>& selected) {
  if (box.role == BoxRole::socket) return "socket";
  if (box.role == BoxRole::node) return "node";
  if (box.role == BoxRole::cache) return "cache";
  const HardwareThread& thread = topology.thread(box.cpus.front());
  if (box.role == BoxRole::core) {
    return thread.kind == CoreKind::efficiency ? "core efficiency" : "core";
  }
  if (selected.contains(thread.cpu)) return "cpu selected";
  return thread.allowed ? "cpu allowed" : "cpu forbidden";
}

std::string box_element(const TopologyBox& box, const char* css_class) {
  const bool is_bar = box.role == BoxRole::node || box.role == BoxRole::cache;
  const bool centred = box.role == BoxRole::thread;
  const int indent = box.role == BoxRole::socket ? 8 : 5;
  return fmt::format(R"(<g class="{}"><rect x="{}" y="{}" width="{}" height="{}" rx="3"/>)"
                     R"(<text x="{}" y="{}"{}>{}</text></g>)"
                     "\n",
                     css_class, box.x, box.y, box.width, is_bar ? box_line_height : box.height,
                     box.x + (centred ? box.width / 2 : indent), box.y + box_line_height - 5,
                     centred ? R"( text-anchor="middle")" : "", svg_character_data(box.label));
}

std::string picture_legend(const Topology& topology, const CpuList& selected) {
  std::string legend = "Green: CPUs, by the kernel's numbers.";
  if (!std::ranges::all_of(topology.threads, &HardwareThread::allowed)) {
    legend += " Dashed: not allowed.";
  }
  if (!selected.empty()) legend += " Dark blue: selected.";
  if (topology.offline && !topology.offline->empty()) {
    legend += fmt::format(" Offline: {}.", number_set_lines(*topology.offline, 40, 1).front());
  }
  return legend;
}

}  // namespace

std::string topology_svg(const Topology& topology, const CpuList& selected) {
  const auto boxes = topology_boxes(topology);
  const std::string title = machine_title(topology);
  const std::string counts = machine_counts(topology);
  const std::string legend = picture_legend(topology, selected);
  const auto text_width = static_cast<int>(
      std::max({display_width(printable(title)) * 9, counts.size() * 7, legend.size() * 7}));
  const int legend_y = page_heading_height + boxes.front().height + 22;

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="{2}">
<title>{3}</title>
{4}<rect width="100%" height="100%" fill="#fff"/>
<text class="title" x="{5}" y="30">{3}</text>
<text class="note" x="{5}" y="49">{6}</text>
<text class="note" x="{5}" y="{7}">{8}</text>
)",
      std::max(boxes.front().width, text_width) + 2 * page_margin, legend_y + page_margin,
      box_font_size, svg_character_data(title), topology_style, page_margin, counts, legend_y,
      legend);
  svg += fmt::format("<g transform=\"translate({} {})\">\n", page_margin, page_heading_height);
  const std::set<int> marked(selected.begin(), selected.end());
  for (const auto& box : boxes) {
    if (box.role != BoxRole::machine) svg += box_element(box, box_class(box, topology, marked));
  }
  return svg + "</g>\n</svg>\n";
}

}  // namespace pm
