#include "report/stat_fields.h"

#include "topology/topology.h"

namespace pm {
namespace {

std::optional<FieldValue> whole_field(Number number) {
  if (number >= 0 && number <= UINT64_MAX && static_cast<std::uint64_t>(number) == number)
    return static_cast<std::uint64_t>(number);
  if (number < 0 && number >= INT64_MIN && static_cast<std::int64_t>(number) == number)
    return static_cast<std::int64_t>(number);
  return std::nullopt;
}

void add_spread_and_change(Fields& fields, const Record& record, const Definition& definition) {
  const auto& spread = record.spread;
  const auto& baseline = record.baseline;
  const FieldValue absent;
  fields.insert(fields.end(),
                {{"runs", spread ? FieldValue{std::uint64_t{spread->runs}} : absent},
                 {"stddev", spread ? number_or_null(spread->stddev) : absent},
                 {"min", spread ? number_field(spread->min, definition) : absent},
                 {"max", spread ? number_field(spread->max, definition) : absent},
                 {"ci95", spread ? number_or_null(spread->ci95) : absent},
                 {"baseline", baseline ? number_field(baseline->number, definition) : absent},
                 {"baseline_coverage", baseline ? coverage_field(*baseline) : absent},
                 {"change", baseline ? number_or_null(record.change()) : absent}});
}

FieldValue id_field(std::optional<int> id) {
  return id ? FieldValue{std::int64_t{*id}} : FieldValue{};
}

}  // namespace

FieldValue number_field(Number number, const Definition& definition) {
  const auto rounded = static_cast<double>(number);
  if (!definition.is_count) return rounded;
  if (auto whole = whole_field(number)) return std::move(*whole);
  // It would be read back as whole.
  return whole_field(rounded).value_or(rounded);
}

FieldValue coverage_field(const Value& value) {
  return value.status == Status::estimated ? FieldValue{value.coverage} : FieldValue{};
}

Fields machine_fields(const MachineInfo& machine) {
  return {{"host", machine.host},
          {"cpu", text_or_null(machine.cpu)},
          {"microarchitecture", text_or_null(machine.microarchitecture)},
          {"kernel", machine.kernel}};
}

const char* name_of(Scope scope) { return scope_names.at(static_cast<std::size_t>(scope)); }

Fields record_fields(const Header& header, const Slice& slice, const Record& record) {
  const Definition& definition = header.definitions[record.definition];
  const Part& part = slice.parts[record.part];
  const Value& value = record.value;

  std::vector<std::string> by;
  if (slice.run) by.emplace_back("run");
  if (slice.interval) by.emplace_back("time_s");
  if (!part.region.empty()) by.emplace_back("region");
  if (part.split != Split::none) by.emplace_back(name_of(part.split));
  const auto coordinate = [&](Split split, std::optional<int> label = {}) {
    if (part.split != split) return id_field(label);
    return part.id.value_or(no_node) == no_node ? FieldValue{nullptr} : id_field(part.id);
  };
  const bool of_target = definition.scope == Scope::target;
  std::optional<int> pid = part.pid;
  if (!pid && of_target && header.target == TargetKind::process) pid = header.pid;

  Fields fields{
      {"name", definition.name},
      {"group", unless_empty(definition.group)},
      {"by", std::move(by)},
      {"run", slice.run ? FieldValue{std::uint64_t{*slice.run}} : FieldValue{}},
      {"time_s", slice.interval ? FieldValue{to_seconds(slice.interval->end)} : FieldValue{}},
      {"interval_s",
       slice.interval ? FieldValue{to_seconds(slice.interval->length)} : FieldValue{}},
      {"cgroup", of_target ? unless_empty(header.cgroup) : FieldValue{}},
      {"region", unless_empty(part.region)},
      {"pid", id_field(pid)},
      {"thread", coordinate(Split::thread)},
      {"thread_name", part.split == Split::thread ? FieldValue{part.name} : FieldValue{}},
      {"cpu", coordinate(Split::cpu)},
      {"core", coordinate(Split::core, part.core)},
      {"socket", coordinate(Split::socket, part.socket)},
      {"node", coordinate(Split::node, part.node)},
      {"worker", coordinate(Split::worker)},
      {"codelet", coordinate(Split::codelet)},
      {"codelet_name", part.split == Split::codelet ? unless_empty(part.name) : FieldValue{}},
      {"device", coordinate(Split::device)},
      {"device_name", part.split == Split::device ? unless_empty(part.name) : FieldValue{}},
      {"value", value.available() ? number_field(value.number, definition) : nullptr},
      {"unit", unless_empty(definition.unit)},
      {"status", std::string{status_names.at(static_cast<std::size_t>(value.status))}},
      {"coverage", coverage_field(value)},
      {"user_only", definition.user_only ? FieldValue{true} : FieldValue{}},
      {"scope", of_target ? FieldValue{} : FieldValue{std::string{name_of(definition.scope)}}},
      {"left_open", part.left_open ? FieldValue{true} : FieldValue{}},
      {"warning",
       record.warning == nullptr ? FieldValue{} : FieldValue{std::string{record.warning}}},
      {"reason", value.available() ? FieldValue{} : FieldValue{value.problem->text()}},
      // For a table's footnotes, which intervals do not have.
      {"remedy",
       value.available() || slice.interval ? FieldValue{} : unless_empty(value.problem->remedy)},
  };
  add_spread_and_change(fields, record, definition);
  return fields;
}

}  // namespace pm
