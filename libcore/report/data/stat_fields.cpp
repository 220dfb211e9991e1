#include "report/data/stat_fields.h"

#include "model/job.h"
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
  const auto extreme = [&](Number Spread::*of_runs, Number LoadBalance::*of_ranks) {
    if (record.balance) return number_field(*record.balance.*of_ranks, definition);
    return spread ? number_field(*spread.*of_runs, definition) : FieldValue{};
  };
  fields.insert(fields.end(),
                {{"runs", spread ? FieldValue{std::uint64_t{spread->runs}} : absent},
                 {"stddev", spread ? number_or_null(spread->stddev) : absent},
                 {"min", extreme(&Spread::min, &LoadBalance::min)},
                 {"max", extreme(&Spread::max, &LoadBalance::max)},
                 {"ci95", spread ? number_or_null(spread->ci95) : absent},
                 {"baseline", baseline ? number_field(baseline->number, definition) : absent},
                 {"baseline_coverage", baseline ? coverage_field(*baseline) : absent},
                 {"change", baseline ? number_or_null(record.change()) : absent}});
}

FieldValue id_field(std::optional<int> id) {
  return id ? FieldValue{std::int64_t{*id}} : FieldValue{};
}

void add_balance(Fields& fields, const Record& record, const Definition& definition) {
  static const LoadBalance none;
  const LoadBalance& balance = record.balance ? *record.balance : none;
  const auto given = [&](bool holds, FieldValue value) {
    return record.balance && holds ? std::move(value) : FieldValue{};
  };
  const FieldValue count{std::uint64_t{balance.count}};
  fields.insert(fields.end(),
                {{"ranks", given(!balance.of_hosts(), count)},
                 {"hosts", given(balance.of_hosts(), count)},
                 {"median", given(true, number_field(balance.median, definition))},
                 {"imbalance", given(true, number_or_null(balance.imbalance))},
                 {"min_rank", id_field(balance.least.rank)},
                 {"min_host", unless_empty(balance.least.host)},
                 {"max_rank", id_field(balance.most.rank)},
                 {"max_host", unless_empty(balance.most.host)},
                 {"balance_coverage", coverage_field(balance.as_value(0))},
                 {"slowest_ranks", given(!balance.slowest.empty(), balance.slowest)}});
}

std::vector<std::string> splits_of(const RecordSet& record_set, const Part& part) {
  std::vector<std::string> by;
  if (record_set.run) by.emplace_back("run");
  if (record_set.interval) by.emplace_back("time_s");
  if (!part.region.empty()) by.emplace_back("region");
  if (record_set.member) by.emplace_back(record_set.member->rank ? "rank" : "host");
  if (part.dimension != Dimension::none) by.emplace_back(name_of(part.dimension));
  return by;
}

// A rank's own result is labelled, so that the rows of many can share a stream.
std::pair<FieldValue, FieldValue> host_and_rank(const Header& header, const RecordSet& record_set) {
  if (record_set.member) return {record_set.member->host, id_field(record_set.member->rank)};
  if (header.rank) return {header.machine.host, id_field(header.rank->number)};
  return {};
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

void for_each_further_record_set(const Header& header, const Outcome& outcome,
                                 const std::function<void(const RecordSet&)>& take) {
  for (const RecordSet& run : outcome.runs) take(run);
  for (const Dimension split : {Dimension::rank, Dimension::host}) {
    if (!outcome.job || (header.split >= Dimension::rank && header.split != split)) continue;
    for (const Job::Entry* entry : outcome.job->entries(split))
      take(outcome.job->records_of(*entry));
  }
}

const char* name_of(Scope scope) { return scope_names.at(static_cast<std::size_t>(scope)); }

Fields record_fields(const Header& header, const RecordSet& record_set, const Record& record) {
  const Definition& definition = header.definitions[record.definition];
  const Part& part = record_set.parts[record.part];
  const Value& value = record.value;

  auto [host, rank] = host_and_rank(header, record_set);
  const auto coordinate = [&](Dimension split, std::optional<int> label = {}) {
    if (part.dimension != split) return id_field(label);
    return part.id.value_or(no_node) == no_node ? FieldValue{nullptr} : id_field(part.id);
  };
  const bool of_target = definition.scope == Scope::target;
  std::optional<int> pid = part.pid;
  if (!pid && of_target && header.target == TargetKind::process && header.pid != 0)
    pid = header.pid;

  Fields fields{
      {"name", definition.name},
      {"group", unless_empty(definition.group)},
      {"by", splits_of(record_set, part)},
      {"run", record_set.run ? FieldValue{std::uint64_t{*record_set.run}} : FieldValue{}},
      {"time_s",
       record_set.interval ? FieldValue{to_seconds(record_set.interval->end)} : FieldValue{}},
      {"interval_s",
       record_set.interval ? FieldValue{to_seconds(record_set.interval->length)} : FieldValue{}},
      {"host", std::move(host)},
      {"rank", std::move(rank)},
      {"cgroup", of_target ? unless_empty(header.cgroup) : FieldValue{}},
      {"region", unless_empty(part.region)},
      {"pid", id_field(pid)},
      {"thread", coordinate(Dimension::thread)},
      {"thread_name", part.dimension == Dimension::thread ? FieldValue{part.name} : FieldValue{}},
      {"cpu", coordinate(Dimension::cpu)},
      {"core", coordinate(Dimension::core, part.core)},
      {"socket", coordinate(Dimension::socket, part.socket)},
      {"node", coordinate(Dimension::node, part.node)},
      {"worker", coordinate(Dimension::worker)},
      {"codelet", coordinate(Dimension::codelet)},
      {"codelet_name",
       part.dimension == Dimension::codelet ? unless_empty(part.name) : FieldValue{}},
      {"device", coordinate(Dimension::device)},
      {"device_name", part.dimension == Dimension::device ? unless_empty(part.name) : FieldValue{}},
      {"pci_address", unless_empty(part.pci_address)},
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
      {"remedy", value.available() || record_set.interval ? FieldValue{}
                                                          : unless_empty(value.problem->remedy)},
  };
  add_spread_and_change(fields, record, definition);
  add_balance(fields, record, definition);
  return fields;
}

}  // namespace pm
