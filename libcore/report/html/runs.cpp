// How each value was distributed over the runs of -r.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/html/scale.h"
#include "report/html/sections.h"

namespace pm {
namespace {

// One name's records, by the position of their run.
using RunRecords = std::map<std::size_t, const Record*>;

class RunPlot {
 public:
  RunPlot(HtmlPage& page, std::size_t index, const RunRecords& records)
      : page_{page}, index_{index}, mean_{page.available(0, index)} {
    for (const auto& [i, record] : records) {
      if (record->value.available())
        dots_.push_back({page.outcome.runs[i].run.value_or(i + 1), record});
    }
    std::ranges::stable_sort(dots_, {}, &Dot::number);
  }

  [[nodiscard]] std::size_t values() const { return dots_.size(); }
  [[nodiscard]] bool varies() const { return dots_.front().number() != dots_.back().number(); }
  [[nodiscard]] const Record* least() const { return dots_.front().record; }

  std::string card() {
    const Definition& definition = page_.header.definitions[index_];
    scale_ = {dots_.front().number(), dots_.back().number()};
    std::string caption;
    std::string marks;
    if (mean_ != nullptr) {
      const Number mean = mean_->value.number;
      const double ci95 = mean_->spread ? mean_->spread->ci95.value_or(0) : 0;
      scale_ = {std::min(scale_.low, mean - ci95), std::max(scale_.high, mean + ci95)};
      marks = interval_marks(mean, ci95);
      caption = "Mean " + page_.value(mean_) +
                (ci95 > 0 ? " ± " + html_text(amount_words(ci95, definition)) : "") + ". ";
    }

    if (const std::size_t missing = page_.outcome.runs.size() - values(); missing > 0)
      caption += "No value in " + count_words(missing, "run") + ".";
    const std::string name = page_.name(index_);
    return html_card(
        name, fmt::format(R"(<div class="plot runs"><svg role="img" )"
                          R"(aria-label="{} in each run">{}{}{}</svg></div>{})",
                          name, marks, axis(definition), stacks(definition), html_aside(caption)));
  }

 private:
  struct Dot {
    std::size_t run;
    const Record* record;

    [[nodiscard]] Number number() const { return record->value.number; }
  };
  static constexpr std::size_t bins = 48;
  static constexpr std::size_t most_dots = 300;
  static constexpr double height = 64;

  [[nodiscard]] double x(Number value) const { return 100 * scale_.place(value); }
  [[nodiscard]] std::size_t bin(const Dot& dot) const {
    return std::min(bins - 1, static_cast<std::size_t>(scale_.place(dot.number()) * bins));
  }

  [[nodiscard]] std::string interval_marks(Number mean, double ci95) const {
    return fmt::format(R"(<rect class="interval" x="{0:.2f}%" width="{1:.2f}%" height="100%"/>)"
                       R"(<line class="mean" x1="{2:.2f}%" x2="{2:.2f}%" y2="100%"/>)",
                       x(mean - ci95), x(mean + ci95) - x(mean - ci95), x(mean));
  }

  // Round ticks would all read the same where runs differ in their last digits.
  [[nodiscard]] std::string axis(const Definition& definition) const {
    std::string markup = R"(<line class="axis" x2="100%" y1="100%" y2="100%"/>)";
    for (const Dot* dot : {&dots_.front(), &dots_.back()}) {
      // A label goes outwards where there is room, so that the two do not meet.
      const bool leftwards = x(dot->number()) > (dot == &dots_.front() ? 30 : 70);
      markup += fmt::format(R"(<svg x="{:.2f}%" y="100%"><path class="axis" d="M0 0v5"/>)"
                            R"(<text class="{}" y="20">{}</text></svg>)",
                            x(dot->number()), leftwards ? "end" : "start",
                            html_excerpt(value_words(dot->record->value, definition), 27));
    }
    return markup;
  }

  // Dots that would hide each other are stacked. Many runs make a histogram.
  [[nodiscard]] std::string stacks(const Definition& definition) const {
    std::array<std::size_t, bins> counts{};
    std::array<bool, bins> has_estimate{};
    for (const Dot& dot : dots_) {
      ++counts.at(bin(dot));
      has_estimate.at(bin(dot)) |= dot.record->value.status == Status::estimated;
    }
    const auto tallest = static_cast<double>(*std::ranges::max_element(counts));
    std::string markup;
    if (values() > most_dots) {
      for (std::size_t i = 0; i < bins; ++i) {
        if (counts.at(i) == 0) continue;
        const double size = std::max(2.0, height * static_cast<double>(counts.at(i)) / tallest);
        markup += fmt::format(R"(<rect class="dot{}" x="{:.2f}%" width="1.8%" y="{:.1f}" )"
                              R"(height="{:.1f}"><title>{}</title></rect>)",
                              has_estimate.at(i) ? " estimated" : "",
                              100.0 * static_cast<double>(i) / bins, height - size, size,
                              count_words(counts.at(i), "run"));
      }
      return markup;
    }
    const double spacing = std::min(10.0, (height - 8) / tallest);
    std::array<double, bins> stacked{};
    for (const Dot& dot : dots_) {
      const Value& value = dot.record->value;
      markup += fmt::format(
          R"(<circle class="dot{}" cx="{:.2f}%" cy="{:.1f}" r="4"><title>run {}: {}</title></circle>)",
          value.status == Status::estimated ? " estimated" : "", x(value.number),
          height - 8 - spacing * stacked.at(bin(dot))++, dot.run,
          html_text(value_words(value, definition)));
    }
    return markup;
  }

  HtmlPage& page_;
  std::size_t index_;
  const Record* mean_;
  // By value.
  std::vector<Dot> dots_;
  LinearScale scale_;
};

std::string run_table(HtmlPage& page, const std::map<std::size_t, RunRecords>& by_name) {
  constexpr std::size_t most_cells = 100'000;
  const auto& runs = page.outcome.runs;
  if (runs.size() * by_name.size() > most_cells)
    return html_aside("There are too many runs to list; JSON and CSV have each.");
  std::string headings = "<th>run</th>";
  for (const auto& entry : by_name) headings += "<th>" + page.name(entry.first) + "</th>";
  std::vector<std::string> rows;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::string row = fmt::format("<tr><th>{}</th>", runs[i].run.value_or(i + 1));
    for (const auto& [index, records] : by_name)
      row += "<td>" + page.value(records.contains(i) ? records.at(i) : nullptr) + "</td>";
    rows.push_back(row + "</tr>\n");
  }
  return html_card("The values of each run", html_table(headings, rows), false);
}

}  // namespace

std::string html_runs(HtmlPage& page) {
  const auto& runs = page.outcome.runs;
  std::set<std::size_t> wanted{0};
  for (const std::size_t index : live_definitions(page.header)) wanted.insert(index);
  std::map<std::size_t, RunRecords> by_name;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (const Record& record : runs[i].records) {
      if (record.part == 0 && wanted.contains(record.definition))
        by_name[record.definition][i] = &record;
    }
  }
  if (by_name.empty() || runs.size() < 2) return {};

  std::vector<std::string> cards;
  std::vector<std::string> constant;
  for (const auto& [index, records] : by_name) {
    RunPlot plot{page, index, records};
    if (plot.values() == 0) continue;
    if (plot.varies()) {
      cards.push_back(plot.card());
      continue;
    }
    constant.push_back(
        page.name(index) + " " + page.value(plot.least()) +
        (plot.values() < runs.size() ? " (in " + count_words(plot.values(), "run") + ")" : ""));
  }
  return html_aside(count_words(runs.size(), "run") +
                    ". The line is the mean, and the band its 95 % interval. The axes do not start "
                    "at zero.") +
         folded_list(cards, "<div class=\"cards small\">", "</div>", 24) +
         html_aside(constant.empty() ? "" : "Without any spread: " + join(constant, "; ") + ".") +
         run_table(page, by_name);
}

}  // namespace pm
