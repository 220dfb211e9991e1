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
.socket rect, rect.socket { fill: #f5f7fa; stroke: #9aa5b1 }
.socket text { font-weight: bold }
.node rect, rect.node { fill: #fde9c4 }
.cache rect, rect.cache { fill: #d9e8fb }
.core rect, rect.core { fill: #d5dbe1 }
.efficiency rect, rect.efficiency { fill: #e4dbf5 }
.allowed rect, rect.allowed { fill: #bfe8c9 }
.forbidden rect, rect.forbidden { fill: #fff; stroke: #9aa5b1; stroke-dasharray: 2 }
.forbidden text { fill: #7b8794 }
.selected rect, rect.selected { fill: #1b6ec2 }
.selected text { fill: #fff }
</style>
)";

constexpr int page_margin = 16;
constexpr int page_heading_height = 62;
constexpr int legend_line_height = 16;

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

struct LegendEntry {
  // That of the boxes which it explains, or empty.
  const char* css_class;
  std::string text;
};

// Explains only what the picture has.
std::vector<LegendEntry> picture_legend(const Topology& topology, const CpuList& selected) {
  std::vector<LegendEntry> legend{{"socket", "S0: a socket"},
                                  {"node", "M0: a NUMA node and its memory"}};
  if (!topology.caches.empty())
    legend.push_back({"cache", "C0: a last-level cache; L1, L2: caches"});
  const auto has = [&](CoreKind kind) {
    return std::ranges::count(topology.threads, kind, &HardwareThread::kind) > 0;
  };
  if (has(CoreKind::uniform)) legend.push_back({"core", "a core"});
  if (has(CoreKind::performance)) legend.push_back({"core", "P: a performance core"});
  if (has(CoreKind::efficiency)) legend.push_back({"efficiency", "E: an efficiency core"});
  legend.push_back({"allowed", "a CPU, by the kernel's number"});
  if (!std::ranges::all_of(topology.threads, &HardwareThread::allowed))
    legend.push_back({"forbidden", "a CPU that is not allowed"});
  if (!selected.empty()) legend.push_back({"selected", "a selected CPU"});
  if (topology.offline && !topology.offline->empty())
    legend.push_back({"", "Offline: " + number_set_lines(*topology.offline, 40, 1).front()});
  legend.push_back({"", "--pin and --cpus take these names, such as S0."});
  return legend;
}

// Appends the entries in rows of at most `width`, and returns where the last row ends.
int draw_legend(const std::vector<LegendEntry>& legend, int width, std::string& svg) {
  int x = 0;
  int y = page_heading_height;
  for (const auto& [css_class, text] : legend) {
    const int indent = *css_class == 0 ? 0 : 18;
    const int length = indent + static_cast<int>(text.size()) * 7;
    if (x > 0 && x + length > width) {
      x = 0;
      y += legend_line_height;
    }
    if (indent > 0) {
      svg += fmt::format(R"(<rect class="{}" x="{}" y="{}" width="13" height="11" rx="2"/>)",
                         css_class, page_margin + x, y);
    }
    svg += fmt::format("<text class=\"note\" x=\"{}\" y=\"{}\">{}</text>\n",
                       page_margin + x + indent, y + 10, text);
    x += length + 12;
  }
  return y + legend_line_height;
}

}  // namespace

std::string topology_svg(const Topology& topology, const CpuList& selected) {
  const auto boxes = topology_boxes(topology);
  const std::string title = machine_title(topology);
  const std::string counts = machine_counts(topology);
  constexpr std::size_t longest_entry = 50;
  const int width = std::max(boxes.front().width,
                             static_cast<int>(std::max({display_width(printable(title)) * 9,
                                                        counts.size() * 7, longest_entry * 7})));
  std::string legend;
  const int top = draw_legend(picture_legend(topology, selected), width, legend) + 8;

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="{2}">
<title>{3}</title>
{4}<rect width="100%" height="100%" fill="#fff"/>
<text class="title" x="{5}" y="30">{3}</text>
<text class="note" x="{5}" y="49">{6}</text>
{7})",
      width + 2 * page_margin, top + boxes.front().height + page_margin, box_font_size,
      svg_character_data(title), topology_style, page_margin, counts, legend);
  svg += fmt::format("<g transform=\"translate({} {})\">\n", page_margin, top);
  const std::set<int> marked(selected.begin(), selected.end());
  for (const auto& box : boxes) {
    if (box.role != BoxRole::machine) svg += box_element(box, box_class(box, topology, marked));
  }
  return svg + "</g>\n</svg>\n";
}

}  // namespace pm
