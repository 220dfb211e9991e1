#include "report/html/series.h"

#include <algorithm>
#include <cmath>

#include "report/table/text.h"

namespace pm {
namespace {

// These bound the memory and the size of the page, however long the timeline is.
constexpr std::size_t time_cell_budget = 200'000;
constexpr std::size_t time_series_limit = 20'000;
constexpr std::size_t fewest_time_columns = 16;
constexpr std::size_t most_chart_columns = 1024;
constexpr std::size_t most_map_columns = 256;
constexpr std::size_t most_listed_intervals = 600;

void absorb_column(TimeColumn& column, const TimeColumn& later) {
  column.has_hole = column.has_hole || later.has_hole || is_hole_between(column, later);
  column.end = later.end;
  column.intervals += later.intervals;
}

}  // namespace

bool is_hole_between(const TimeColumn& earlier, const TimeColumn& later) {
  const Duration usual = (later.end - later.start) / static_cast<std::int64_t>(later.intervals);
  return later.start - earlier.end > usual / 4;
}

void TimeCell::absorb(const TimeCell& other) {
  low = std::min(low, other.low);
  high = std::max(high, other.high);
  weighted_sum += other.weighted_sum;
  seconds += other.seconds;
  values += other.values;
  estimated |= other.estimated;
}

double TimeCell::mean() const {
  const double mean = weighted_sum / seconds;
  return std::isfinite(mean) ? std::clamp(mean, low, high) : high;
}

bool TimeSeries::is_zero() const {
  return estimates == 0 && suspects == 0 && std::ranges::all_of(cells, [](const TimeCell& cell) {
           return cell.values == 0 || (cell.low == 0 && cell.high == 0);
         });
}

const TimePeak& TimeSeries::peak() const {
  const bool has_height = full_peak && (full_peak->drawn != 0 || !short_peak);
  return has_height ? *full_peak : *short_peak;
}

ReducedTimeline::ReducedTimeline(const Header& header, Of of)
    : header_{header}, of_{of}, wanted_(header.definitions.size()) {
  for (const std::size_t index : timeline_definitions(header)) {
    // cpus_busy is the same curve as task-clock per second.
    const Definition& definition = header.definitions[index];
    wanted_[index] =
        definition.name != "cpus_busy" || !definition.beside || !wanted_[*definition.beside];
  }
  // A region's elapsed time, as a rate, is the share of each interval that it took.
  if (of == Of::regions && !wanted_.empty()) wanted_[0] = true;
}

void ReducedTimeline::add(const RecordSet& record_set) {
  const Interval& interval = *record_set.interval;
  extend_columns(interval);
  std::pair<std::size_t, std::optional<std::size_t>> latest_part{record_set.parts.size(), 0};
  for (const Record& record : record_set.records) {
    const bool in_region = !record_set.parts[record.part].region.empty();
    if (of_ != (record.part == 0 ? Of::whole : in_region ? Of::regions : Of::parts)) continue;
    // Such a value can be of other intervals, and a map has no way to mark it.
    if (in_region && record.warning != nullptr) continue;
    if (record.definition >= wanted_.size() || !wanted_[record.definition]) continue;
    if (record.part != latest_part.first)
      latest_part = {record.part, number_of(record_set.parts[record.part])};
    if (!latest_part.second) continue;
    const auto [entry, added] = series_[record.definition].try_emplace(*latest_part.second);
    series_count_ += added ? 1 : 0;
    add_value(entry->second, record, interval);
  }
  previous_length_ = interval.length;
  if (of_ == Of::whole) list(record_set);
  const std::size_t limit = std::clamp(time_cell_budget / (series_count_ + 1), fewest_time_columns,
                                       of_ == Of::whole ? most_chart_columns : most_map_columns);
  while (columns_.size() > limit) coarsen();
}

void ReducedTimeline::extend_columns(const Interval& interval) {
  ++intervals_;
  const Duration earliest = columns_.empty() ? Duration{} : columns_.back().end;
  const TimeColumn column{std::max(interval.end - interval.length, earliest), interval.end, 1};
  if (!columns_.empty() && earliest / grain_ == interval.end / grain_) {
    absorb_column(columns_.back(), column);
  } else {
    columns_.push_back(column);
  }
}

void ReducedTimeline::add_value(TimeSeries& series, const Record& record,
                                const Interval& interval) {
  const Value& value = record.value;
  if (!value.available()) {
    if (!series.problem) series.problem = value.problem;
    return;
  }
  const double seconds = to_seconds(interval.length);
  auto drawn = static_cast<double>(value.number);
  const Definition& definition = header_.definitions[record.definition];
  if (definition.is_drawn_as_rate()) drawn /= seconds;
  if (!std::isfinite(drawn)) {
    static const auto too_short =
        std::make_shared<const Problem>(Problem{"an interval is too short to give a rate"});
    if (!series.problem) series.problem = too_short;
    return;
  }
  const bool estimated = value.status == Status::estimated;
  series.cells.resize(columns_.size());
  series.cells.back().absorb(
      {drawn, drawn, drawn * seconds, static_cast<float>(seconds), 1, estimated ? 1U : 0U});
  const bool is_short = definition.kind != Definition::Kind::level &&
                        interval.length < header_.interval.value_or(previous_length_) / 2;
  auto& peak = is_short ? series.short_peak : series.full_peak;
  if (!peak || drawn > peak->drawn) peak = {drawn, interval, value};
  ++series.values;
  series.estimates += estimated ? 1 : 0;
  series.suspects += record.warning == nullptr ? 0 : 1;
}

std::optional<std::size_t> ReducedTimeline::number_of(const Part& part) {
  PartKey key = key_of(part);
  if (const auto known = part_numbers_.find(key); known != part_numbers_.end())
    return known->second;
  if (series_count_ >= time_series_limit) {
    overflowed_ = true;
    return std::nullopt;
  }
  parts_.push_back(part);
  return part_numbers_[std::move(key)] = parts_.size() - 1;
}

void ReducedTimeline::list(const RecordSet& record_set) {
  if (intervals_ > most_listed_intervals || intervals_ * series_count_ > time_cell_budget / 10) {
    listed_ = std::vector<RecordSet>{};
    return;
  }
  RecordSet& kept = listed_.emplace_back(RecordSet{record_set.interval});
  for (const Record& record : record_set.records) {
    if (record.part == 0 && series_.contains(record.definition)) kept.records.push_back(record);
  }
}

void ReducedTimeline::coarsen() {
  grain_ *= 2;
  std::vector<TimeColumn> merged;
  std::vector<std::size_t> moved_to;
  for (const TimeColumn& column : columns_) {
    if (!merged.empty() && merged.back().end / grain_ == column.end / grain_) {
      absorb_column(merged.back(), column);
    } else {
      merged.push_back(column);
    }
    moved_to.push_back(merged.size() - 1);
  }
  if (merged.size() == columns_.size()) return;
  columns_ = std::move(merged);
  for (auto& [definition, by_part] : series_) {
    for (auto& [part, series] : by_part) {
      std::vector<TimeCell> cells(columns_.size());
      for (std::size_t i = 0; i < series.cells.size(); ++i)
        cells[moved_to[i]].absorb(series.cells[i]);
      series.cells = std::move(cells);
    }
  }
}

}  // namespace pm
