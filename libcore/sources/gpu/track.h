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

inline Problem problem_from(const Error& error) { return {error.what(), error.remedy()}; }

struct GpuValue {
  long double number = 0;
  Duration covered{};
  Duration missed{};
  std::optional<Problem> problem;
  bool lacking = false;
};

// A probe's thread feeds it while the meter reads it.
class GpuTrack {
 public:
  enum class Span { interval, whole, both };

  explicit GpuTrack(GpuMetric metric) : metric_{std::move(metric)} {}

  [[nodiscard]] const GpuMetric& metric() const { return metric_; }

  // While opening: a back end serves it, and a span below `shortest` has no value.
  void serve(Duration window = {}, Duration shortest = {});
  // Also while opening: it will never have a value.
  void refuse(const Error& error);
  // A back end's verdict stands, unless it only lacked the metric.
  [[nodiscard]] bool wanted() const { return !served_ && (!refusal_ || lacks_); }
  [[nodiscard]] bool served() const { return served_; }
  [[nodiscard]] bool lacks() const { return lacks_; }
  [[nodiscard]] const std::optional<Problem>& refusal() const { return refusal_; }

  void restart();
  // In the metric's base unit. `covered` weighs it in a mean.
  void add(long double value, Duration covered, Span span = Span::both);
  void miss(Duration length);
  void fail(const Problem& problem, Span span = Span::both);
  // What to say of a span without values, which a total then leaves out.
  void explain_silence(Problem problem) { silence_ = std::move(problem); }

  GpuValue take_interval(Duration length);
  GpuValue whole(Duration length);

 private:
  struct Gathered {
    GpuValue value;
    bool any = false;
  };
  void add_to(Gathered& gathered, long double value, Duration covered) const;
  [[nodiscard]] GpuValue value_of(const Gathered& gathered, Duration length) const;

  GpuMetric metric_;
  bool served_ = false;
  bool lacks_ = false;
  std::optional<Problem> refusal_;
  std::optional<Problem> silence_;
  Duration window_{};
  Duration shortest_{};
  std::mutex mutex_;
  Gathered interval_;
  Gathered whole_;
};

using GpuTracks = std::vector<GpuTrack*>;

}  // namespace pm
