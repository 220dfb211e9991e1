// A roofline for each number of threads, with the program on it.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "report/html/scale.h"
#include "report/html/sections.h"
#include "report/text/roofline_words.h"

namespace pm {
namespace {

constexpr std::size_t most_region_points = 9;

bool fits_log_axis(const Value& value) { return value.number >= 1e-12L && value.number <= 1e30L; }

std::string rate_words(const Value& value, const char* unit) {
  return value_words(value, {.unit = unit});
}

std::string ceiling_words(const SavedCeiling& ceiling) {
  return (ceiling.disturbed ? "≥ " : "") +
         tick_words(*ceiling.value, ceiling.is_bandwidth ? "B/s" : "FLOP/s");
}

// Whole decades, between two pixels.
struct DecadeAxis {
  double from_pixel;
  double to_pixel;
  int low = std::numeric_limits<int>::max();
  int high = std::numeric_limits<int>::min();

  void include(double value) {
    const auto below = static_cast<int>(std::floor(std::log10(value)));
    low = std::min(low, below);
    high = std::max(high, below + 1);
  }
  [[nodiscard]] double pixels_per_decade() const { return (to_pixel - from_pixel) / (high - low); }
  [[nodiscard]] double pixel(double value) const {
    return from_pixel + (std::log10(value) - low) * pixels_per_decade();
  }
  [[nodiscard]] int stride() const { return (high - low + 7) / 8; }
};

class RooflineChart {
 public:
  RooflineChart(const std::vector<SavedCeiling>& ceilings, const std::vector<RooflinePoint>& points)
      : points_{points} {
    for (const SavedCeiling& ceiling : ceilings) {
      if (!ceiling.value) continue;
      drawn_.push_back(&ceiling);
      double& best = ceiling.is_bandwidth ? widest_ : highest_;
      best = std::max(best, *ceiling.value);
    }
    std::ranges::stable_sort(drawn_, std::greater{}, [](const auto* each) { return *each->value; });
    if (!drawn_.empty()) fit_axes();
  }

  [[nodiscard]] std::string markup() const {
    if (drawn_.empty()) return {};
    std::string marks = grid();
    // Where two ceilings lie close together, the lower one has its label below it. Of three slopes,
    // the middle one has its label further along.
    std::array<std::pair<double, int>, 2> previous{};
    for (const SavedCeiling* ceiling : drawn_) {
      auto& [pixel, turn] = previous.at(ceiling->is_bandwidth ? 1 : 0);
      const double own = y_.pixel(*ceiling->value);
      const bool is_close = pixel != 0 && own - pixel < (ceiling->is_bandwidth ? 16 : 13);
      turn = is_close ? (turn + 1) % (ceiling->is_bandwidth ? 3 : 2) : 0;
      pixel = own;
      marks += ceiling->is_bandwidth ? slope(*ceiling, turn) : plateau(*ceiling, turn);
    }
    // The program's own point goes on top.
    for (std::size_t i = points_.size(); i-- > 0;)
      marks += fits_log_axis(points_[i].rate) ? dot(points_[i], i + 1) : "";
    return R"(<svg class="roofline" role="img" aria-label="roofline" viewBox="0 0 480 370">)" +
           marks + "</svg>";
  }

 private:
  void fit_axes() {
    x_.include(0.1);
    x_.include(9);
    for (const RooflinePoint& point : points_) {
      if (!fits_log_axis(point.rate)) continue;
      y_.include(static_cast<double>(point.rate.number));
      if (point.intensity) x_.include(static_cast<double>(point.intensity->number));
    }
    for (const SavedCeiling* ceiling : drawn_) {
      const double value = *ceiling->value;
      if (ceiling->is_bandwidth && highest_ > 0) {
        x_.include(highest_ / value / 10);
        x_.include(highest_ / value * 12);
      }
      if (!ceiling->is_bandwidth) y_.include(value * 1.5);
    }
    for (const SavedCeiling* ceiling : drawn_) {
      if (!ceiling->is_bandwidth) continue;
      y_.include(*ceiling->value * std::pow(10, x_.low));
      if (highest_ == 0) y_.include(*ceiling->value * std::pow(10, x_.high));
    }
  }

  [[nodiscard]] std::string grid() const {
    std::string markup;
    for (int decade = x_.low; decade <= x_.high; decade += x_.stride()) {
      markup += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                            R"(<text class="middle" x="{0:.1f}" y="{3}">{4:g}</text>)",
                            x_.pixel(std::pow(10, decade)), y_.from_pixel, y_.to_pixel,
                            y_.from_pixel + 17, std::pow(10, decade));
    }
    for (int decade = y_.low; decade <= y_.high; decade += y_.stride()) {
      markup += fmt::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                            R"(<text class="end" x="{3}" y="{0:.1f}" dy="4">{4}</text>)",
                            y_.pixel(std::pow(10, decade)), x_.from_pixel, x_.to_pixel,
                            x_.from_pixel - 6, tick_words(std::pow(10, decade), ""));
    }
    return markup +
           R"x(<text class="middle" x="262" y="365">FLOP per byte</text>)x"
           R"x(<text class="middle" transform="translate(11 170) rotate(-90)">FLOP/s</text>)x";
  }

  static std::string roof(const SavedCeiling& ceiling, const std::string& path,
                          const std::string& placement) {
    const bool is_cache = ceiling.name == "l1" || ceiling.name == "l2" || ceiling.name == "l3";
    const bool main = ceiling.name == "memory" || ceiling.name == "flops.dp";
    return fmt::format(R"(<path class="roof{}{}" d="{}"/><text class="label" {}>{} {}</text>)",
                       main ? " main" : "", ceiling.disturbed ? " estimated" : "", path, placement,
                       is_cache ? "L" + ceiling.name.substr(1) : html_excerpt(ceiling.name, 12),
                       ceiling_words(ceiling));
  }

  [[nodiscard]] std::string slope(const SavedCeiling& ceiling, int turn) const {
    const double bandwidth = *ceiling.value;
    const double first = std::pow(10, x_.low);
    const double last = highest_ > 0 ? highest_ / bandwidth : std::pow(10, x_.high);
    const double run = x_.pixels_per_decade();
    const double rise = y_.pixels_per_decade();
    const double length = std::hypot(run, rise);
    const double start = y_.pixel(first * bandwidth);
    return roof(ceiling,
                fmt::format("M{} {:.1f}L{:.1f} {:.1f}", x_.from_pixel, start, x_.pixel(last),
                            y_.pixel(last * bandwidth)),
                fmt::format(R"x(transform="matrix({0:.3f} {1:.3f} {2:.3f} {0:.3f} {3} {4:.1f})" )x"
                            R"(x="{6}" y="{5}")",
                            run / length, rise / length, -rise / length, x_.from_pixel, start,
                            turn == 0 ? -4 : 10, turn == 1 ? 104 : 16));
  }

  [[nodiscard]] std::string plateau(const SavedCeiling& ceiling, int turn) const {
    const double level = y_.pixel(*ceiling.value);
    const double left =
        widest_ > 0 ? std::max(x_.from_pixel, x_.pixel(*ceiling.value / widest_)) : x_.from_pixel;
    return roof(ceiling, fmt::format("M{:.1f} {:.1f}H{}", left, level, x_.to_pixel),
                fmt::format(R"(text-anchor="end" x="{}" y="{:.1f}")", x_.to_pixel - 4,
                            level + (turn == 0 ? -4 : 12)));
  }

  [[nodiscard]] std::string dot(const RooflinePoint& point, std::size_t number) const {
    const double level = y_.pixel(static_cast<double>(point.rate.number));
    const char* estimated = point.is_estimate() ? " estimated" : "";
    const double at =
        point.intensity ? x_.pixel(static_cast<double>(point.intensity->number)) : x_.to_pixel - 10;
    const std::string shape =
        point.intensity
            ? fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="8"/>)", at, level)
            : fmt::format(
                  R"(<path d="M{0} {1:.1f}H{2}"/><rect x="{2}" y="{3:.1f}" width="16" height="16"/>)",
                  x_.from_pixel, level, at - 8, level - 8);
    return fmt::format(R"(<g class="point{}{}">{}<text x="{:.1f}" y="{:.1f}">{}</text></g>)",
                       point.part == 0 ? "" : " region", estimated, shape, at, level + 3.5, number);
  }

  const std::vector<RooflinePoint>& points_;
  // By falling value.
  std::vector<const SavedCeiling*> drawn_;
  double highest_ = 0;
  double widest_ = 0;
  DecadeAxis x_{56, 468};
  DecadeAxis y_{328, 12};
};

// Such as "62 % of memory".
std::string share_of_roof(const RooflinePoint& point, const std::vector<SavedCeiling>& ceilings) {
  const auto bound = bound_of(point, ceilings);
  return bound ? share_words(point, *bound) + " of " + html_text(bound->ceiling.name) : "";
}

std::string roofline_card(HtmlPage& page, const ThreadCeilings& of_threads,
                          const std::vector<RooflinePoint>& points) {
  const std::vector<SavedCeiling>& ceilings = of_threads.ceilings;
  const auto cell = [](const Value& value, const char* unit) {
    return fmt::format("<td><span{}>{}</span></td>",
                       value.status == Status::estimated ? " class=\"estimated\"" : "",
                       rate_words(value, unit));
  };
  std::vector<std::string> rows;
  rows.reserve(points.size());
  for (const RooflinePoint& point : points) {
    rows.push_back(
        fmt::format("<tr><th>{}. {} <small>{}</small></th>{}{}<td>{}</td></tr>\n", rows.size() + 1,
                    point.part == 0 ? "program" : html_text(page.totals.parts[point.part].region),
                    kind_words(point), cell(point.rate, "FLOP/s"),
                    point.intensity ? cell(*point.intensity, "FLOP/B") : "<td>unknown</td>",
                    share_of_roof(point, ceilings)));
  }
  std::vector<std::string> missing;
  for (const SavedCeiling& ceiling : ceilings) {
    if (!ceiling.value)
      missing.push_back(html_text(ceiling.name) + " " + page.mark({ceiling.reason}));
  }
  const bool disturbed = std::ranges::any_of(ceilings, &SavedCeiling::disturbed);
  return html_card(
      "Ceilings of " + count_words(of_threads.threads, "thread") +
          (of_threads.is_interpolated ? " <small>worked out</small>" : ""),
      RooflineChart{ceilings, points}.markup() +
          html_table("<th>point</th><th>rate</th><th>intensity</th><th>reaches</th>", rows) +
          html_aside(disturbed ? "A dashed ceiling was disturbed by other work, and is too low."
                               : "") +
          html_aside(missing.empty() ? "" : "Unavailable: " + join(missing, ", ") + "."));
}

// Markup: why the program has no full point, and what to measure.
std::string roofline_advice(HtmlPage& page, const RooflinePoints& found) {
  const RooflinePoint* program = nullptr;
  for (const RooflinePoint& point : found.points) {
    if (point.part != 0) break;
    program = &point;
    if (fits_log_axis(point.rate) && point.intensity && fits_log_axis(*point.intensity)) return {};
  }
  if (program != nullptr && !fits_log_axis(program->rate)) {
    return "The program is not drawn: no floating-point operations were counted, and zero has no "
           "place on logarithmic axes.";
  }
  if (program != nullptr && found.has_no_traffic)
    return "No memory traffic was counted, so the program's rate is drawn as a line.";
  return fmt::format(
      "{}{}. Measure with <code>-g MEM_DP</code>, or with <code>-g FLOPS_SP -g MEM</code> for "
      "single precision. <code>pm-list groups</code> says whether a machine can count them. Where "
      "it cannot, the program can state them in the application counters <code>flops.dp</code> and "
      "<code>memory.bytes</code>.",
      program == nullptr
          ? "The program is not drawn: that needs its floating-point operations, its "
            "memory traffic and its elapsed time"
          : "The program's rate is drawn as a line: a point also needs its memory traffic",
      found.problem ? " " + page.mark(*found.problem) : "");
}

// The program's, and those of its longest regions. A region without operations is only listed.
std::vector<RooflinePoint> shown_points(const HtmlPage& page, std::vector<RooflinePoint> points,
                                        std::string& advice) {
  for (RooflinePoint& point : points) {
    if (point.intensity && fits_log_axis(point.rate) && !fits_log_axis(*point.intensity))
      point.intensity.reset();
  }
  std::erase_if(points, [](const RooflinePoint& point) {
    return point.part == 0 ? !fits_log_axis(point.rate) : !point.intensity;
  });
  const auto regions = std::ranges::find_if(points, &RooflinePoint::part);
  std::ranges::stable_sort(regions, points.end(), std::greater{}, [&](const RooflinePoint& point) {
    const Record* elapsed = page.available(point.part, 0);
    return elapsed == nullptr ? 0 : elapsed->value.number;
  });
  if (std::cmp_greater(points.end() - regions, most_region_points)) {
    advice += fmt::format(" Only the {} longest regions are drawn.", most_region_points);
    points.erase(regions + most_region_points, points.end());
  }
  return points;
}

}  // namespace

std::string html_roofline(HtmlPage& page, const SavedCeilings& saved) {
  const RooflinePoints found = find_roofline_points(page.header, page.totals, page.grid);
  std::string advice = roofline_advice(page, found);
  const std::vector<RooflinePoint> points = shown_points(page, found.points, advice);
  std::map<int, std::pair<ThreadCeilings, std::vector<RooflinePoint>>> cards;
  for (const ThreadCeilings& each : ceilings_for(saved, std::nullopt))
    cards[each.threads].first = each;
  for (const RooflinePoint& point : points) {
    for (const ThreadCeilings& each : ceilings_for(saved, point.threads)) {
      cards[each.threads].first = each;
      cards[each.threads].second.push_back(point);
    }
  }
  std::string markup = html_aside(
      "A region is drawn under the ceilings for as many threads as ran it, and the program under "
      "each measured set. They hold only for the machine that they were measured on. A point's "
      "bytes "
      "are those of main memory.");
  if (!advice.empty()) markup += "<p class=\"verdict\">" + advice + "</p>";
  markup += "<div class=\"cards\">";
  for (const auto& entry : cards)
    markup += roofline_card(page, entry.second.first, entry.second.second);
  markup += "</div>";
  for (const auto& remark : roofline_remarks(found, page.totals, saved))
    markup += html_aside(html_text(remark));
  for (const auto& note : saved.notes) markup += html_aside(html_text(note));
  return markup;
}

}  // namespace pm
