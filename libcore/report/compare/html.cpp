// A comparison as one HTML page, which has no script and loads nothing.
#include "base/text.h"
#include "report/compare/plots.h"
#include "report/compare/report.h"
#include "report/compare/tables.h"
#include "report/html/markup.h"
#include "report/table/checks.h"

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

}  // namespace

std::string comparison_html(const Comparison& comparison) {
  ComparisonTables content{comparison, ComparisonTables::page_width};
  std::string header = R"(<p class="brand">pm-bench compare</p>)";
  for (const auto& [letter, words] : content.legend)
    header += fmt::format("<h1><small>{}</small> {}</h1>", letter, html_excerpt(words, 200));
  header += "<ul class=\"chips\">" + html_chip("chip", content.runs) +
            html_chip("chip", comparison.machine.cpu) +
            html_chip("chip bad", comparison.outcome.failures.empty() ? "" : "a command failed") +
            "</ul>";

  std::vector<HtmlSection> sections;
  const auto add = [&](const char* id, const char* title, std::string body) {
    if (!body.empty()) sections.push_back({id, title, std::move(body)});
  };
  add("conditions", "Conditions", table_card(checks_table(content.checks, content.footnotes)));
  const auto plots = comparison_plots(comparison);
  add("plots", "Plots",
      plots.empty() ? ""
                    : html_aside("A dot is a mean, and its bar the 95 % interval.") +
                          folded_list(plots, "<div class=\"cards\">", "</div>", 12));
  std::string tables;
  for (const TextTable& table : content.tables) tables += table_card(table);
  add("values", "Values", tables);
  std::string notes;
  for (const auto& texts : {content.footnotes.sentences(), content.notes}) {
    for (const std::string& text : texts) notes += "<p>" + html_text(text) + "</p>\n";
  }
  add("notes", "Notes",
      notes.empty() ? "" : html_card("", "<div class=\"notes\">" + notes + "</div>"));
  return html_page_start("pm-bench: " + html_excerpt(content.legend[0].second, 80),
                         comparison_style) +
         "<header>" + header + "</header>\n" + html_sections(sections, "") + "</body>\n</html>\n";
}

}  // namespace pm
