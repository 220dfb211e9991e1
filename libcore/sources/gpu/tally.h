// One metric on one device, gathered over the current interval and over the whole measurement.
#pragma once

#include <mutex>

#include "os/clock.h"
#include "pm/error.h"
#include "sources/gpu/metric.h"

namespace pm {

// The device has no such metric, which is no failure: a total leaves the device out.
class GpuLacks : public Error {
 public:
  using Error::Error;
};

// The device cannot be read just now. That time lowers the coverage, and is no failure.
class GpuAsleep : public Error {
 public:
  using Error::Error;
};

struct GpuValue {
  long double number = 0;
  Duration covered{};
  Duration missed{};
  std::optional<Problem> problem;
  bool lacking = false;
  // It is lacking because the device slept all the time.
  bool slept = false;
};

// A probe's thread feeds it while the meter reads it.
class GpuTally {
 public:
  enum class Span { interval, whole, both };

  explicit GpuTally(GpuMetric metric) : metric_{std::move(metric)} {}

  [[nodiscard]] const GpuMetric& metric() const { return metric_; }

  // While opening, a back end calls one of these two. `window` is the time that the device needs
  // for one value, and a span shorter than `shortest` has none.
  void serve(Duration window = {}, Duration shortest = {});
  void refuse(const Error& error);
  // Whether another back end may try it: none has served it, nor refused it except with GpuLacks.
  [[nodiscard]] bool wanted() const { return !served_ && (!refusal_ || lacks_); }
  [[nodiscard]] bool served() const { return served_; }
  [[nodiscard]] bool lacks() const { return lacks_; }
  [[nodiscard]] const std::optional<Problem>& refusal() const { return refusal_; }

  void restart();
  // In the metric's base unit. `covered` weighs it in a mean.
  void add(long double value, Duration covered, Span span = Span::both);
  // For time in which no value could be read, which lowers the coverage.
  void miss(Duration length, const GpuAsleep* cause = nullptr);
  void fail(const Problem& problem, Span span = Span::both);
  // Gives the problem of a span that has no value. The total over devices then leaves this one out.
  void explain_no_values(Problem problem) { why_no_values_ = std::move(problem); }

  GpuValue take_interval(Duration length);
  GpuValue whole(Duration length);

 private:
  struct Gathered {
    GpuValue value;
    bool any = false;
    std::optional<Problem> sleep;
  };
  void add_to(Gathered& gathered, long double value, Duration covered) const;
  [[nodiscard]] GpuValue value_of(const Gathered& gathered, Duration length) const;

  GpuMetric metric_;
  bool served_ = false;
  bool lacks_ = false;
  std::optional<Problem> refusal_;
  std::optional<Problem> why_no_values_;
  Duration window_{};
  Duration shortest_{};
  std::mutex mutex_;
  Gathered interval_;
  Gathered whole_;
};

using GpuTallies = std::vector<GpuTally*>;

}  // namespace pm
