// The listings of groups: all at a glance, or one in full.
#include <set>

#include "base/text.h"
#include "model/copy_names.h"
#include "report/listings/listing.h"

namespace pm {
namespace {

std::vector<std::string> group_event_names(const GroupReport& report) {
  std::vector<std::string> names;
  for (const Event& event : report.selection.events) {
    if (!is_copy_name(event.name)) names.push_back(event.name);
  }
  return names;
}

// The hardware events that are counted together.
std::vector<std::string> kernel_groups(const GroupReport& report) {
  std::map<int, std::vector<std::string>> members;
  for (const Event& event : report.selection.events) {
    if (event.grouping) members[event.grouping->id].push_back(original_name(event.name));
  }
  std::vector<std::string> groups;
  groups.reserve(members.size());
  for (const auto& entry : members) groups.push_back("{" + join(entry.second, ", ") + "}");
  return groups;
}

Fields group_fields(const GroupReport& report) {
  std::vector<std::string> metrics;
  for (const MetricEntry& entry : report.metrics) metrics.push_back(entry.metric.name);
  return {{"name", report.group.name},
          {"summary", report.group.summary},
          {"events", group_event_names(report)},
          {"metrics", metrics},
          {"available", !report.problem},
          {"reason", reason_field(report.problem)},
          {"kernel_groups", kernel_groups(report)},
          {"description", report.group.description},
          {"file", text_or_null(report.group.file)}};
}

Fields metric_fields(const MetricEntry& entry) {
  return {{"name", entry.metric.name},
          {"unit", entry.metric.unit},
          {"formula", entry.metric.formula.text()},
          {"help", entry.metric.help},
          {"fallback_for", text_or_null(entry.metric.fallback_for)},
          {"available", !entry.problem},
          {"reason", reason_field(entry.problem)}};
}

std::string groups_table(const std::vector<GroupReport>& groups, const Display& display) {
  Footnotes footnotes;
  std::vector<Row> rows;
  for (const GroupReport& report : groups) {
    const auto missing = static_cast<std::size_t>(std::ranges::count_if(
        report.metrics, [](const MetricEntry& entry) { return entry.problem.has_value(); }));
    Cell state{"available", Style::good};
    if (missing > 0)
      state = {
          fmt::format("{} of {} metrics", report.metrics.size() - missing, report.metrics.size()),
          Style::warning};
    if (report.problem) state = {"unavailable " + footnotes.mark(*report.problem), Style::dim};
    rows.push_back({{report.group.name, Style::bold}, state, {report.group.summary}});
  }
  std::vector<Column> columns{{Align::left, 1}, {}, {}};
  return fitted_table(columns, rows, display, {.ends_in_words = true}) +
         footnotes.text(display.width, display.colour) +
         "\n pm-list groups NAME shows a group's metrics, formulas and events.\n";
}

std::string group_details(const GroupReport& report, const Display& display) {
  const Group& group = report.group;
  Footnotes footnotes;
  const auto heading = [&](const char* words) {
    return "\n" + styled(words, Style::bold, display.colour) + "\n";
  };
  std::string text =
      styled(group.name, Style::bold, display.colour) +
      styled(group.summary.empty() ? "" : ": " + group.summary, Style::plain, display.colour) +
      "\n";
  for (const auto part : split(group.description, '\n')) {
    if (!trim(part).empty())
      text += (part.data() == group.description.data() ? "\n" : "") +
              paragraph("  ", part, display.width);
  }

  text += heading("Metrics");
  for (const auto& [metric, problem] : report.metrics) {
    const std::string unit = metric.unit.empty() ? "" : " [" + metric.unit + "]";
    text += paragraph("  ", fmt::format("{}{} = {}", metric.name, unit, metric.formula.text()),
                      display.width);
    text += paragraph(
        "      ", (problem ? "Unavailable " + footnotes.mark(*problem) + ". " : "") + metric.help,
        display.width);
  }
  std::string quantities;
  for (const Metric& metric : report.selection.metrics) {
    const auto own = std::ranges::find(group.metrics, metric.name, &GroupMetric::name);
    const bool is_operand = own != group.metrics.end() && own->is_operand;
    if ((metric.role != Metric::Role::quantity && !is_operand) || is_copy_name(metric.name))
      continue;
    quantities += paragraph("  ", metric.name + " = " + metric.formula.text(), display.width) +
                  paragraph("      ", metric.caveat, display.width);
  }
  if (!quantities.empty()) text += heading("Quantities on this CPU") + quantities;

  text += heading("Events");
  for (const auto& members : kernel_groups(report)) text += paragraph("  ", members, display.width);
  for (const Event& event : report.selection.events) {
    if (!event.grouping) text += paragraph("  ", event.name, display.width);
  }
  if (report.selection.events.empty()) text += "  None on this CPU.\n";
  return text + footnotes.text(display.width, display.colour);
}

}  // namespace

Listing group_listing(const std::vector<GroupReport>& groups, bool detailed) {
  Listing listing = listing_of("groups", "pm.groups/1", groups, group_fields);
  listing.nested_key = "metrics";
  for (const GroupReport& report : groups) {
    std::ranges::transform(report.metrics, std::back_inserter(listing.nested.emplace_back()),
                           metric_fields);
  }
  listing.table = [&groups, detailed](const Display& display) {
    return detailed ? group_details(groups.at(0), display) : groups_table(groups, display);
  };
  return listing;
}

}  // namespace pm
