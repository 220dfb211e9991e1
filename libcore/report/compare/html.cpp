// A comparison as one HTML page, which has no script and loads nothing.
#include <utility>

#include "base/text.h"
#include "report/compare/plots.h"
#include "report/compare/report.h"
#include "report/compare/tables.h"
#include "report/compare/words.h"
#include "report/html/markup.h"

namespace pm {
namespace {

// From style.css.
constexpr std::string_view comparison_style =
#include "compare_style.inc"
    ;

std::string table_card(const TextTable& table) {
  constexpr std::array style_classes{"", " bold", " dim", " good", " warning", " bad"};
  const auto [title, columns, rows] = table.filled();
  if (rows.size() < 2) return {};
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells += fmt::format(R"(<{0} class="{1}{2}">{3}</{0}>)", lines.empty() ? "th" : "td",
                           columns[i].align == Align::left ? "left" : "right",
                           style_classes.at(static_cast<std::size_t>(row[i].style)),
                           html_text(row[i].text));
    }
    lines.push_back(lines.empty() ? cells : "<tr>" + cells + "</tr>\n");
  }
  return html_card(html_text(title), html_table(lines[0], std::span{lines}.subspan(1)));
}

// The answer as sentences, since a narrow window cuts off the table's column of verdicts.
std::string time_verdicts(const Comparison& comparison) {
  std::string markup;
  for (const VariantResult& result : comparison.results) {
    for (std::size_t i = 0; i < result.compared.size(); ++i) {
      const Subject& subject = comparison.subjects[i];
      const Compared& item = result.compared[i];
      if (!subject.part.is_all() || !subject.definition.is_elapsed() || !item.mean.available())
        continue;
      const Row ratio = ratio_cells(item.ratio, item.mean);
      markup += fmt::format(
          "<p class=\"verdict\">{} against A: <b>{}</b>{}.</p>",
          command_letter(result.variant.of_command), verdict_cell(subject, item).text,
          item.ratio.ratio ? ", at " + html_text(ratio[0].text) + " times the elapsed time" : "");
    }
  }
  return markup;
}

std::string paragraphs_card(const std::vector<std::string>& texts) {
  return texts.empty() ? ""
                       : html_card("", "<div class=\"notes\">" + html_cells("p", texts) + "</div>");
}

}  // namespace

std::string comparison_html(const Comparison& comparison) {
  ComparisonTables content{comparison, ComparisonTables::page_width};
  std::string header = R"(<p class="brand">pm-bench compare</p>)";
  for (const auto& [letter, words] : content.legend)
    header += fmt::format("<h1><small>{}</small> {}</h1>", letter, html_excerpt(words, 200));
  const bool has_failures = !comparison.outcome.failures.empty();
  header += "<ul class=\"chips\">" + html_chip("chip bad", has_failures ? "a command failed" : "") +
            html_check_chips(content.checks) + html_chip("chip", content.runs) +
            html_chip("chip", comparison.machine.cpu) + "</ul>";

  std::vector<HtmlSection> sections;
  const auto add = [&](const char* id, const char* title, std::string body) {
    if (!body.empty()) sections.push_back({id, title, std::move(body)});
  };
  add("failures", "Failures", paragraphs_card(content.failures));
  const std::string checks = html_checks(content.checks, [&](const Problem& problem) {
    return html_text(content.footnotes.mark(problem));
  });
  add("conditions", "Conditions", checks.empty() ? "" : html_card("", checks));
  std::string tables;
  for (const TextTable& table : content.tables) tables += table_card(table);
  // A sweep's answer is its curve, and that of a plain comparison is the table's verdicts.
  if (!comparison.plan.is_sweep())
    add("values", "Values", time_verdicts(comparison) + std::exchange(tables, ""));
  const auto plots = comparison_plots(comparison);
  add("plots", "Plots",
      plots.empty() ? ""
                    : html_aside("A dot is a mean, and its bar the 95 % interval.") +
                          folded_list(plots, "<div class=\"cards\">", "</div>", 12));
  add("values", "Values", tables);
  std::vector<std::string> notes = content.footnotes.sentences();
  notes.insert(notes.end(), content.notes.begin(), content.notes.end());
  add("notes", "Notes", paragraphs_card(notes));
  return html_page_start("pm-bench: " + html_excerpt(content.legend[0].second, 80),
                         comparison_style) +
         "<header>" + header + "</header>\n" + html_sections(sections, "") + "</body>\n</html>\n";
}

}  // namespace pm
