// A program's measurement of itself, where no pm-stat has started it.
#pragma once

#include "counting/session.h"
#include "stat/regions/program_report.h"
#include "stat/request.h"

namespace pm {

class OwnMeasurement {
 public:
  // Takes the request's events and groups, and starts to watch regions. Throws UsageError.
  explicit OwnMeasurement(Request request);
  OwnMeasurement(const OwnMeasurement&) = delete;
  OwnMeasurement& operator=(const OwnMeasurement&) = delete;

  // It has no totals of hardware events, whose counters the regions need.
  void report(Sink& sink);
  [[nodiscard]] bool has_other_ranks() const { return request_.has_other_ranks(); }

 private:
  void answer(BlockId request) noexcept;

  Request request_;
  Instant started_at_ = Clock::now();
  Machine machine_{Sysroot::from_environment()};
  Catalog catalog_{machine_};
  Target target_;
  Selection selection_;
  Notes notes_;
  std::unique_ptr<CountingSession> session_;
  RegionPlan plan_;
  std::optional<RegionMonitor> monitor_;
  bool is_answering_ = true;
};

}  // namespace pm
