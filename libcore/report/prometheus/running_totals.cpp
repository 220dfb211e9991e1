#include "report/prometheus/running_totals.h"

namespace pm {

RunningTotals::Key RunningTotals::key_of(const RecordSet& record_set, const Record& record) {
  const Part& part = record_set.parts[record.part];
  return {part.dimension, part.id, part.started_s, record.definition};
}

void RunningTotals::add(const Header& header, const RecordSet& interval,
                        const std::vector<bool>& sums) {
  const double seconds = to_seconds(interval.interval->length);
  for (const Record& record : interval.records) {
    if (!sums[record.definition] || !interval.parts[record.part].region.empty()) continue;
    const Value& value = record.value;
    const bool of_app = header.definitions[record.definition].traits().is_program_defined;
    // A counter that the program has yet to register leaves no gap.
    if (of_app && !value.available() && !running_.contains(key_of(interval, record))) continue;
    Running& own = running_[key_of(interval, record)];
    own.seen_at = interval.interval->end;
    own.may_fall = of_app;
    own.seconds += seconds;
    own.estimated = own.estimated || value.status != Status::counted;
    if (!value.available()) continue;
    own.covered_seconds += seconds * value.coverage;
    own.sum += value.number;
    // A quantity that is a difference of events can be below zero for an interval.
    own.highest = own.may_fall ? own.sum : std::max(own.highest, own.sum);
  }
  std::erase_if(running_, [&](const auto& entry) {
    return !dimension_info(std::get<Dimension>(entry.first)).same_in_every_run &&
           entry.second.seen_at != interval.interval->end;
  });
}

Value RunningTotals::so_far(const RecordSet& interval, const Record& record) const {
  const auto found = running_.find(key_of(interval, record));
  if (!record.value.available() || found == running_.end()) return record.value;
  const Running& own = found->second;
  if (!own.estimated && own.highest == own.sum) return counted(own.sum);
  return {Status::estimated, own.highest, own.seconds > 0 ? own.covered_seconds / own.seconds : 0};
}

Value RunningTotals::at_end(const RecordSet& totals, const Record& record) const {
  constexpr Number rounding = 1e-12;
  Value value = record.value;
  const auto found = running_.find(key_of(totals, record));
  if (!value.available() || found == running_.end() || found->second.may_fall ||
      !totals.parts[record.part].region.empty()) {
    return value;
  }
  const Number shown = found->second.highest;
  if (value.number < shown * (1 - rounding)) value.status = Status::estimated;
  value.number = std::max(value.number, shown);
  return value;
}

}  // namespace pm
