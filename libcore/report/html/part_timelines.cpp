// A heat map over time for each name, with a row for each CPU, thread or other part.
#include <algorithm>

#include "base/text.h"
#include "report/html/sections.h"
#include "report/html/time_axis.h"

namespace pm {
namespace {

struct TimeMapRow {
  const Part* part;
  const TimeSeries* series;
};

// The strokes of one row, each added to the path of its shade.
void draw_map_row(const TimeSeries& series, std::size_t row, const ReducedTimeline& timeline,
                  const LinearScale& scale, std::array<std::string, heat_shades>& paths) {
  const auto& columns = timeline.columns();
  const auto& cells = series.cells;
  const TimeAxis axis{columns};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].values == 0) continue;
    const TimeCell& first = cells[i];
    const int shade = heat_shade(scale, first.high);
    const int left = axis.x(columns[i].start);
    while (i + 1 < cells.size() && cells[i + 1].values > 0 &&
           cells[i + 1].estimated == first.estimated &&
           heat_shade(scale, cells[i + 1].high) == shade &&
           !is_hole_between(columns[i], columns[i + 1]))
      ++i;
    // An estimate fills only half of its row.
    paths.at(shade) += fmt::format("M{0} {1}H{2}v{3}H{0}", left, 2 * row + first.estimated,
                                   axis.x(columns[i].end), 2 - first.estimated);
  }
}

std::string time_map(const HtmlPage& page, const ReducedTimeline& timeline, std::size_t index,
                     const std::vector<TimeMapRow>& rows) {
  TimeCell all;
  for (const TimeMapRow& row : rows) {
    for (const TimeCell& cell : row.series->cells) all.absorb(cell);
  }
  if (all.values == 0) return {};
  const LinearScale scale = scale_from_zero(all.low, all.high);
  const std::size_t row_pixels = std::clamp<std::size_t>(512 / rows.size(), 2, 20);
  const std::size_t label_stride = (15 + row_pixels) / row_pixels;

  std::array<std::string, heat_shades> paths;
  std::string labels;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    draw_map_row(*rows[i].series, i, timeline, scale, paths);
    if (i % label_stride != 0) continue;
    const std::string label = part_words(*rows[i].part);
    labels +=
        fmt::format(R"(<text class="end" x="-8" y="{}">{}<title>{}</title></text>)",
                    i * row_pixels + row_pixels / 2 + 4, html_excerpt(label, 14), html_text(label));
  }
  std::string marks;
  for (std::size_t shade = 0; shade < paths.size(); ++shade) {
    if (!paths.at(shade).empty())
      marks += fmt::format(R"(<path class="h{}" d="{}"/>)", shade, paths.at(shade));
  }
  const std::string unit = drawn_unit(page.header.definitions[index]);
  return fmt::format(
      R"(<div class="plot map"><svg role="img" aria-label="{} of each part over time" )"
      R"(style="height:{}px"><rect class="gap" width="100%" height="100%"/>)"
      R"(<svg viewBox="0 0 {} {}" preserveAspectRatio="none">{}</svg>{}{}</svg></div>{}{})",
      page.name(index), rows.size() * row_pixels, chart_units, 2 * rows.size(), marks, labels,
      TimeAxis{timeline.columns()}.markup(),
      heat_legend(tick_words(scale.low, unit), tick_words(std::max(all.high, 0.0), unit)),
      html_aside(all.estimated != 0 ? "An estimate fills only the lower half of its row." : ""));
}

}  // namespace

std::string html_part_timelines(HtmlPage& page, const ReducedTimeline& parts) {
  const bool large = parts.parts().size() > 64;
  std::vector<std::string> cards;
  for (const auto& [index, by_part] : parts.series()) {
    std::vector<TimeMapRow> rows;
    std::shared_ptr<const Problem> problem;
    for (const auto& [part, series] : by_part) {
      rows.push_back({&parts.parts()[part], &series});
      if (!problem) problem = series.problem;
    }
    std::ranges::stable_sort(rows, [](const TimeMapRow& a, const TimeMapRow& b) {
      return before_in_topology(*a.part, *b.part);
    });
    const std::string map = time_map(page, parts, index, rows);
    const std::string gaps = problem ? "Some values are unavailable " + page.mark(*problem) : "";
    if (map.empty()) continue;
    cards.push_back(html_card(fmt::format("{} <small>{}</small>", page.name(index),
                                          drawn_meaning(page.header.definitions[index])),
                              map + html_aside(gaps), !large || cards.empty()));
  }
  if (cards.empty()) return {};
  std::string lead = count_words(parts.intervals(), "interval") + ".";
  if (parts.columns().size() < parts.intervals())
    lead += " Where neighbours share a column, it shows their greatest value.";
  if (parts.overflowed())
    lead += " Only the first " + count_words(parts.parts().size(), "part") + " are drawn.";
  return html_aside(lead) + folded_list(cards, "<div class=\"cards\">", "</div>", 24);
}

}  // namespace pm
