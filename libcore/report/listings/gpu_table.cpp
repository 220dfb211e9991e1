// pm-gpu-metrics's listings as tables.
#include "base/text.h"
#include "base/units.h"
#include "report/listings/gpu.h"

namespace pm {
namespace {

class GpuListingTable {
 public:
  GpuListingTable(const GpuInventory& inventory, const Display& display)
      : inventory_{inventory}, display_{display} {}

  std::string text() {
    using View = GpuInventory::View;
    std::string text = inventory_.view == View::backends ? backends() + devices()
                       : inventory_.view == View::groups ? groups()
                                                         : metrics();
    text += footnotes_.text(display_.width, display_.colour) +
            note_paragraphs(inventory_.notes, display_.width);
    return text + "\n " + totals() + "\n";
  }

 private:
  [[nodiscard]] std::string table(std::initializer_list<std::string> headings,
                                  std::vector<Row> rows) const {
    rows.insert(rows.begin(), heading_row(headings));
    std::vector<Column> columns(headings.size());
    columns[0].gap = 1;
    return fitted_table(std::move(columns), std::move(rows), display_, {.ends_in_words = true});
  }

  Cell marked(const std::string& text, const std::optional<Problem>& problem) {
    return problem ? Cell{text + " " + footnotes_.mark(*problem), Style::dim} : Cell{text};
  }

  std::string backends() {
    std::vector<Row> rows;
    for (const GpuBackendState& each : inventory_.backends) {
      const std::string version = each.version.empty() ? "" : " (" + each.version + ")";
      const Cell state = each.problem ? marked("unavailable", each.problem)
                                      : Cell{"available" + version, Style::good};
      // Short lines, as the states with their versions can be wide.
      const auto lines = wrap(each.description, 44);
      rows.push_back({{each.name}, state, {lines.at(0)}});
      for (std::size_t i = 1; i < lines.size(); ++i) rows.push_back({{}, {}, {lines[i]}});
    }
    return table({"back end", "state", "description"}, std::move(rows));
  }

  [[nodiscard]] std::string devices() const {
    std::vector<Row> rows;
    for (const GpuDevice& each : inventory_.devices) {
      rows.push_back({{std::to_string(rows.size())},
                      {each.name + (each.chip.empty() ? "" : " (" + each.chip + ")")},
                      {each.driver},
                      {each.pci_address}});
    }
    return rows.empty()
               ? ""
               : "\n" + table({"device", "name", "driver", "PCI address"}, std::move(rows));
  }

  std::string groups() {
    std::vector<Row> rows;
    for (const GpuGroup& each : inventory_.groups)
      rows.push_back({marked(each.name, gpu_group_problem(each)),
                      {std::to_string(each.metrics.size())},
                      {each.description}});
    return table({"group", "metrics", "description"}, std::move(rows));
  }

  std::string metrics() {
    std::vector<std::string> sections;
    for (const GpuGroup& group : inventory_.groups) {
      std::vector<Row> rows;
      for (const GpuMetric& each : group.metrics) {
        if (inventory_.view == GpuInventory::View::details) {
          sections.push_back(details(each));
        } else {
          rows.push_back({marked(each.name, each.problem),
                          {each.code_text()},
                          {each.unit},
                          {each.type()},
                          {each.description}});
        }
      }
      if (rows.empty()) continue;
      sections.push_back(
          fmt::format(" {}{}\n\n{}", styled(group.name, Style::bold, display_.colour),
                      styled(": " + group.description, Style::dim, display_.colour),
                      table({"metric", "code", "unit", "type", "description"}, std::move(rows))));
    }
    return join(sections, "\n");
  }

  [[nodiscard]] std::string details(const GpuMetric& metric) const {
    std::string text =
        fmt::format(" {}\n", styled(metric.full_name(), Style::bold, display_.colour));
    const auto line = [&](const char* label, const std::string& value) {
      if (!value.empty()) text += paragraph(fmt::format("   {:<13}", label), value, display_.width);
    };
    line("code", metric.code_text());
    line("description", metric.description);
    line("unit", metric.unit);
    line("type", metric.type());
    line("covers", metric.scope == Scope::command ? "the command" : "the whole device");
    line("caveat", metric.caveat);
    if (const CuptiDetails* more = details_of(inventory_, metric)) {
      line("suffixes", join(more->suffixes, " "));
      if (more->passes)
        line("passes", fmt::format("{} for {}, when kernels are replayed as in Nsight Compute",
                                   *more->passes, more->measured));
      line("PM sampling", more->sampling_passes.value_or(2) <= 1 ? "in one pass"
                          : more->sampling_passes ? fmt::format("impossible: it needs {} passes",
                                                                *more->sampling_passes)
                                                  : "does not have it");
    }
    if (metric.problem) line("unavailable", metric.problem->text());
    return text;
  }

  [[nodiscard]] std::string totals() const {
    if (inventory_.view == GpuInventory::View::backends) {
      std::size_t working = 0;
      for (const GpuBackendState& each : inventory_.backends) working += each.problem ? 0 : 1;
      return fmt::format("Total: {} of {} back ends available, {}", working,
                         inventory_.backends.size(),
                         count_with_noun(inventory_.devices.size(), "device"));
    }
    std::size_t metric_count = 0;
    for (const GpuGroup& group : inventory_.groups) metric_count += group.metrics.size();
    return fmt::format("Total{}: {}, {}", inventory_.chip.empty() ? "" : " for " + inventory_.chip,
                       count_with_noun(inventory_.groups.size(), "group"),
                       count_with_noun(metric_count, "metric"));
  }

  const GpuInventory& inventory_;
  const Display& display_;
  Footnotes footnotes_;
};

}  // namespace

std::string gpu_listing_text(const GpuInventory& inventory, const Display& display) {
  return GpuListingTable{inventory, display}.text();
}

}  // namespace pm
