// A timeline of any length, reduced as it arrives to about as many columns as a chart has pixels.
#pragma once

#include <limits>

#include "model/record_store.h"

namespace pm {

// The values of one name in neighbouring intervals. It keeps both extremes, and so every spike.
struct TimeCell {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();
  // The values times their intervals' lengths, and those lengths.
  double weighted_sum = 0;
  float seconds = 0;
  // The intervals that had a value.
  std::uint32_t values : 31 = 0;
  std::uint32_t estimated : 1 = 0;

  void absorb(const TimeCell& other);
  [[nodiscard]] double mean() const;
};

struct TimeColumn {
  Duration start{};
  Duration end{};
  std::size_t intervals = 0;
  // Whether no interval covers some of its time.
  bool has_hole = false;
};

// The interval in which the drawn value was greatest, and what was measured in it.
struct TimePeak {
  double drawn = 0;
  Interval interval;
  Value amount;
};

struct TimeSeries {
  // One for each column, though the last ones are missing if they have no value.
  std::vector<TimeCell> cells;
  std::size_t values = 0;
  std::size_t estimates = 0;
  std::size_t suspects = 0;
  // The first reason for a gap.
  std::shared_ptr<const Problem> problem;
  // An interval of under half the usual length, as the last one often is, has a peak of its own:
  // a few events in it make a rate that would flatten all the rest.
  std::optional<TimePeak> full_peak;
  std::optional<TimePeak> short_peak;

  // Whether each of its values is a counted zero that has no warning.
  [[nodiscard]] bool is_zero() const;
  // The peak that sets the scale. The series must have a value.
  [[nodiscard]] const TimePeak& peak() const;
};

class ReducedTimeline {
 public:
  enum class Of { whole, parts, regions };
  // By definition, and then by an index into parts().
  using SeriesMap = std::map<std::size_t, std::map<std::size_t, TimeSeries>>;

  ReducedTimeline(const Header& header, Of of);

  // Intervals come in order of time.
  void add(const RecordSet& record_set);

  [[nodiscard]] const std::vector<TimeColumn>& columns() const { return columns_; }
  [[nodiscard]] const SeriesMap& series() const { return series_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] std::size_t intervals() const { return intervals_; }
  // Whether parts were left out, because there were too many.
  [[nodiscard]] bool overflowed() const { return overflowed_; }
  // The whole's records of every interval, unless there are too many to list.
  [[nodiscard]] const std::vector<RecordSet>& listed() const { return listed_; }

 private:
  void extend_columns(const Interval& interval);
  void add_value(TimeSeries& series, const Record& record, const Interval& interval);
  std::optional<std::size_t> number_of(const Part& part);
  void list(const RecordSet& record_set);
  void coarsen();

  const Header& header_;
  Of of_;
  std::vector<bool> wanted_;
  std::vector<TimeColumn> columns_;
  // Intervals share a column if their ends, divided by this, are equal.
  Duration grain_{1};
  SeriesMap series_;
  std::size_t series_count_ = 0;
  std::map<PartKey, std::size_t> part_numbers_;
  std::vector<Part> parts_;
  std::size_t intervals_ = 0;
  Duration previous_length_{};
  bool overflowed_ = false;
  std::vector<RecordSet> listed_;
};

// Whether some time between the two is in neither, beyond what rounding explains.
bool is_hole_between(const TimeColumn& earlier, const TimeColumn& later);

}  // namespace pm
