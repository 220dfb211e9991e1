#include "report/stat_fields.h"

#include <array>
#include <cmath>

#include "topology/topology.h"

namespace pm {
namespace {

FieldValue number_field(const Value& value, const Definition& definition) {
  if (!value.available()) return nullptr;
  const Number number = value.number;
  if (definition.is_count && number >= 0 && number <= UINT64_MAX) {
    const auto whole = static_cast<std::uint64_t>(number);
    if (whole == number) return whole;
  }
  return static_cast<double>(number);
}

FieldValue id_field(std::optional<int> id) {
  return id ? FieldValue{std::int64_t{*id}} : FieldValue{};
}

}  // namespace

const char* name_of(Scope scope) {
  constexpr std::array names{"target", "command", "socket", "machine"};
  return names.at(static_cast<std::size_t>(scope));
}

Fields record_fields(const Header& header, const Slice& slice, const Record& record) {
  constexpr std::array statuses{"counted", "estimated", "unavailable"};
  const Definition& definition = header.definitions[record.definition];
  const Part& part = slice.parts[record.part];
  const Value& value = record.value;

  std::vector<std::string> by;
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

  return {
      {"name", definition.name},
      {"group", unless_empty(definition.group)},
      {"by", std::move(by)},
      {"time_s", slice.interval ? FieldValue{to_seconds(slice.interval->end)} : FieldValue{}},
      {"interval_s",
       slice.interval ? FieldValue{to_seconds(slice.interval->length)} : FieldValue{}},
      {"cgroup", of_target ? unless_empty(header.cgroup) : FieldValue{}},
      {"region", unless_empty(part.region)},
      {"pid", id_field(pid)},
      {"thread", coordinate(Split::thread)},
      {"thread_name", part.split == Split::thread ? FieldValue{part.name} : FieldValue{}},
      {"cpu", coordinate(Split::cpu)},
      {"core", coordinate(Split::core)},
      {"socket", coordinate(Split::socket, part.socket)},
      {"node", coordinate(Split::node)},
      {"worker", coordinate(Split::worker)},
      {"codelet", coordinate(Split::codelet)},
      {"codelet_name", part.split == Split::codelet ? unless_empty(part.name) : FieldValue{}},
      {"value", number_field(value, definition)},
      {"unit", unless_empty(definition.unit)},
      {"status", std::string{statuses.at(static_cast<std::size_t>(value.status))}},
      {"coverage", value.status == Status::estimated ? FieldValue{value.coverage} : FieldValue{}},
      {"user_only", definition.user_only ? FieldValue{true} : FieldValue{}},
      {"scope", of_target ? FieldValue{} : FieldValue{std::string{name_of(definition.scope)}}},
      {"left_open", part.left_open ? FieldValue{true} : FieldValue{}},
      {"warning",
       record.warning == nullptr ? FieldValue{} : FieldValue{std::string{record.warning}}},
      {"reason", value.available() ? FieldValue{} : FieldValue{value.problem->text()}},
  };
}

}  // namespace pm
