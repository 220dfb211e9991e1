#include "report/listings/gpu.h"

#include <algorithm>

#include "base/text.h"
#include "report/data/json.h"

namespace pm {
namespace {

struct GpuRows {
  const char* key;
  Fields columns;
  std::vector<Fields> rows;
};

// Nothing is known of what a chip that is not here could measure.
Fields with_gpu_state(Fields fields, const std::optional<Problem>& problem, bool known = true) {
  fields.push_back({"available", known ? FieldValue{!problem} : FieldValue{}});
  fields.push_back({"reason", known ? text_or_null(problem ? problem->text() : "") : FieldValue{}});
  return fields;
}

Fields gpu_backend_fields(const GpuBackendState& state) {
  return with_gpu_state({{"name", state.name},
                         {"description", state.description},
                         {"version", text_or_null(state.version)}},
                        state.problem);
}

Fields gpu_device_fields(const GpuDevice& device, std::size_t number) {
  return {{"device", std::uint64_t{number}},
          {"name", device.name},
          {"driver", device.driver},
          {"pci_address", text_or_null(device.pci_address)},
          {"chip", text_or_null(device.chip)}};
}

Fields gpu_group_fields(const GpuInventory& inventory, const GpuGroup& group) {
  return with_gpu_state({{"name", group.name},
                         {"description", group.description},
                         {"metric_count", std::uint64_t{group.metrics.size()}}},
                        gpu_group_problem(group), inventory.chip.empty());
}

Fields gpu_metric_fields(const GpuInventory& inventory, const GpuMetric& metric) {
  Fields fields{{"name", metric.name},
                {"group", metric.group},
                {"code", metric.code_text()},
                {"description", metric.description},
                {"unit", metric.unit},
                {"type", metric.type()},
                {"scope", std::string{metric.scope == Scope::command ? "command" : "device"}},
                {"suffixes", {}},
                {"passes", {}},
                {"sampling_passes", {}}};
  if (const CuptiDetails* details = details_of(inventory, metric)) {
    const auto passes = [](std::optional<std::size_t> count) {
      return count ? FieldValue{std::uint64_t{*count}} : FieldValue{nullptr};
    };
    fields.resize(fields.size() - 3);
    fields.insert(fields.end(), {{"suffixes", details->suffixes},
                                 {"passes", passes(details->passes)},
                                 {"sampling_passes", passes(details->sampling_passes)}});
  }
  return with_gpu_state(std::move(fields), metric.problem, inventory.chip.empty());
}

std::vector<GpuRows> gpu_rows(const GpuInventory& inventory) {
  GpuRows backends{"backends", gpu_backend_fields({})};
  GpuRows devices{"devices", gpu_device_fields({}, 0)};
  GpuRows groups{"groups", gpu_group_fields(inventory, {})};
  GpuRows metrics{"metrics", gpu_metric_fields(inventory, {})};
  for (const GpuBackendState& each : inventory.backends)
    backends.rows.push_back(gpu_backend_fields(each));
  for (const GpuDevice& each : inventory.devices)
    devices.rows.push_back(gpu_device_fields(each, devices.rows.size()));
  for (const GpuGroup& group : inventory.groups) {
    groups.rows.push_back(gpu_group_fields(inventory, group));
    for (const GpuMetric& each : group.metrics)
      metrics.rows.push_back(gpu_metric_fields(inventory, each));
  }
  return {std::move(backends), std::move(devices), std::move(groups), std::move(metrics)};
}

void write_gpu_json(const GpuInventory& inventory, Output& output) {
  output.write("{\n  \"schema\": \"pm.gpu-metrics/1\",\n");
  if (!inventory.chip.empty())
    output.write(fmt::format("  \"chip\": {},\n", json_text(inventory.chip)));
  for (const GpuRows& list : gpu_rows(inventory)) {
    output.write(fmt::format("  \"{}\": [", list.key));
    for (std::size_t i = 0; i < list.rows.size(); ++i)
      output.write((i == 0 ? "\n    " : ",\n    ") + json_text(json_object(list.rows[i])));
    output.write(list.rows.empty() ? "],\n" : "\n  ],\n");
  }
  output.write(fmt::format("  \"notes\": {}\n}}\n", json_text(texts_of(inventory.notes))));
}

// One rectangle: back ends and devices share theirs.
void write_gpu_csv(const GpuInventory& inventory, Output& output) {
  const auto lists = gpu_rows(inventory);
  if (inventory.view != GpuInventory::View::backends) {
    const GpuRows& list = lists[inventory.view == GpuInventory::View::groups ? 2 : 3];
    output.write(csv_header(list.columns));
    for (const Fields& row : list.rows) output.write(csv_line(row));
    return;
  }
  Fields columns{{"kind", {}}};
  for (const auto* list : {&lists[0].columns, &lists[1].columns}) {
    for (const Field& field : *list) {
      if (std::ranges::count(columns, field.name, &Field::name) == 0)
        columns.push_back({field.name, {}});
    }
  }
  output.write(csv_header(columns));
  for (const std::size_t index : {0, 1}) {
    for (const Fields& row : lists[index].rows) {
      Fields line = columns;
      line[0].value = std::string{index == 0 ? "backend" : "device"};
      for (const Field& field : row)
        std::ranges::find(line, field.name, &Field::name)->value = field.value;
      output.write(csv_line(line));
    }
  }
}

}  // namespace

const CuptiDetails* details_of(const GpuInventory& inventory, const GpuMetric& metric) {
  for (const auto& [name, details] : inventory.details) {
    if (name == metric.full_name()) return &details;
  }
  return nullptr;
}

std::optional<Problem> gpu_group_problem(const GpuGroup& group) {
  const bool any =
      std::ranges::any_of(group.metrics, [](const GpuMetric& each) { return !each.problem; });
  return any || group.metrics.empty() ? std::nullopt : group.metrics[0].problem;
}

std::size_t gpu_metric_count(const GpuGroups& groups) {
  std::size_t count = 0;
  for (const GpuGroup& group : groups) count += group.metrics.size();
  return count;
}

void write_gpu_listing(const GpuInventory& inventory, Format format, Output& output) {
  if (format == Format::csv) {
    write_gpu_csv(inventory, output);
  } else if (format == Format::json) {
    write_gpu_json(inventory, output);
  } else {
    const std::size_t width = output.terminal().value_or(TerminalSize{101}).columns - 1;
    output.write(gpu_listing_text(inventory, width, output.wants_colour()));
  }
  output.flush();
}

}  // namespace pm
