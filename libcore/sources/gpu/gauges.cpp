#include "sources/gpu/gauges.h"

#include <algorithm>
#include <utility>

namespace pm {
namespace {

class GpuGaugeProbe final : public GpuProbe {
 public:
  GpuGaugeProbe(GpuTallies tallies, std::vector<GpuGauge> gauges, bool blocking)
      : GpuProbe{std::move(tallies)}, gauges_{std::move(gauges)}, blocking_{blocking} {}

  [[nodiscard]] Duration period() const override { return std::chrono::milliseconds{50}; }
  [[nodiscard]] bool blocks() const override { return blocking_; }

  void start() override {
    started_ = Clock::now();
    states_.assign(gauges_.size(), {.read_at = started_, .polled_at = started_});
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      if (gauges_[i].kind != GpuGauge::Kind::level) read_counter(i, Moment::interval);
    }
  }

  void sample(Moment moment) override {
    if (blocking_ && moment != Moment::poll) return repeat_failures();
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      if (gauges_[i].kind == GpuGauge::Kind::level) {
        read_level(i, moment);
      } else if (moment != Moment::poll || gauges_[i].longest_gap > Duration{}) {
        read_counter(i, moment);
      }
    }
  }

 private:
  struct State {
    Instant read_at;
    std::optional<long double> count;
    // The latest reading of a counter, which may be a poll's.
    Instant polled_at;
    long double polled = 0;
    bool asleep = false;
    std::optional<Problem> failure;
    bool moved = false;
    bool stood_still = false;
  };

  void repeat_failures() {
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      if (const auto& failure = states_[i].failure) tallies()[i]->fail(*failure);
    }
  }

  // A poll that fails only lowers the coverage. A failure at a span's end makes it unavailable.
  void read_level(std::size_t i, Moment moment) {
    GpuTally& tally = *tallies()[i];
    State& state = states_[i];
    const Instant now = Clock::now();
    try {
      const long double value = gauges_[i].read();
      state.failure.reset();
      // Within the driver's first window, the value describes the time before the start.
      if (now - started_ < gauges_[i].window && !blocking_) return;
      tally.add(value, now - state.read_at);
    } catch (const GpuAsleep& sleep) {
      tally.miss(now - state.read_at, &sleep);
    } catch (const Error& error) {
      state.failure = problem_from(error);
      tally.miss(now - state.read_at);
      if (moment == Moment::end) tally.fail(*state.failure);
      if (moment == Moment::interval || blocking_)
        tally.fail(*state.failure, GpuTally::Span::interval);
    }
    state.read_at = now;
  }

  void read_counter(std::size_t i, Moment moment) {
    GpuTally& tally = *tallies()[i];
    State& state = states_[i];
    // The increase since a failed reading is not this interval's alone.
    if (state.failure && moment != Moment::poll) {
      tally.fail(*state.failure, state.count ? GpuTally::Span::interval : GpuTally::Span::both);
      state.failure.reset();
    }
    const Instant now = Clock::now();
    try {
      const long double count = gauges_[i].read();
      const Duration longest = gauges_[i].longest_gap;
      if (longest > Duration{} && now - state.polled_at > longest) {
        tally.fail({"the GPU's counter went unread for so long that it may have wrapped",
                    "keep pm running while it measures"});
      }
      state.polled = count;
      state.polled_at = now;
      if (std::exchange(state.asleep, false)) {
        tally.miss(now - std::exchange(state.read_at, now));
        state.count = count;
      } else if (moment != Moment::poll) {
        add_increase(i, moment);
      }
    } catch (const GpuAsleep& sleep) {
      // A counter may start again from zero when its device wakes.
      if (state.count && state.polled > *state.count) add_increase(i, Moment::interval);
      tally.miss(now - state.read_at, &sleep);
      state = {.read_at = now, .polled_at = now, .asleep = true};
    } catch (const Error& error) {
      if (moment == Moment::poll) return;
      state.failure = problem_from(error);
      tally.fail(*state.failure,
                 moment == Moment::end ? GpuTally::Span::both : GpuTally::Span::interval);
    }
  }

  // Adds what lies between the counter's latest reading and the last one that was added.
  void add_increase(std::size_t i, Moment moment) {
    GpuTally& tally = *tallies()[i];
    State& state = states_[i];
    const long double increase = state.polled - state.count.value_or(state.polled);
    if (increase < 0) tally.fail({"the counter was reset during the measurement", "measure again"});
    const Duration length = state.polled_at - state.read_at;
    const bool rate = gauges_[i].kind == GpuGauge::Kind::rate;
    // Such a counter has not been updated: no device uses no energy. Its next increase then belongs
    // to the whole, and to no one interval.
    if (increase == 0 && state.count && !gauges_[i].may_stand_still) {
      if (moment == Moment::end && rate && state.moved) tally.add(0, length, GpuTally::Span::whole);
      state.stood_still = true;
      return;
    }
    if (std::exchange(state.stood_still, false))
      tally.fail({"the driver did not update its counter during the interval before",
                  "give a longer interval"},
                 GpuTally::Span::interval);
    if (increase >= 0 && state.count && length > Duration{}) {
      const long double value = rate ? increase / to_seconds(length) : increase;
      // The driver's clock and pm's are not read at the same instant.
      tally.add(tally.metric().unit == "share" ? std::min(value, 1.0L) : value, length);
    }
    state.moved = state.moved || increase > 0;
    state.read_at = state.polled_at;
    state.count = state.polled;
  }

  std::vector<GpuGauge> gauges_;
  bool blocking_;
  std::vector<State> states_;
  Instant started_;
};

// A device that sleeps at the start shows only later what it lacks, which must not fail a total.
std::function<long double()> lacking_as_asleep(std::function<long double()> read) {
  return [read = std::move(read)] {
    try {
      return read();
    } catch (const GpuLacks& error) {
      throw GpuAsleep{error.what(), error.remedy()};
    }
  };
}

}  // namespace

void open_gpu_gauges(const GpuTallies& tallies,
                     const std::function<std::optional<GpuGauge>(const std::string&)>& gauge_for,
                     GpuProbes& probes, bool blocking) {
  GpuTallies served;
  std::vector<GpuGauge> gauges;
  for (GpuTally* tally : tallies) {
    if (!tally->wanted() || tally->metric().backend) continue;
    std::optional<GpuGauge> gauge;
    try {
      gauge = gauge_for(tally->metric().full_name());
      if (gauge) gauge->read();
    } catch (const GpuAsleep&) {
      gauge->read = lacking_as_asleep(gauge->read);
    } catch (const Error& error) {
      tally->refuse(error);
      continue;
    }
    if (!gauge) continue;
    // An interval as long as the window must not fail by its jitter.
    const bool bounded = blocking || gauge->kind != GpuGauge::Kind::level;
    tally->serve(gauge->window, bounded ? gauge->window * 9 / 10 : Duration{});
    served.push_back(tally);
    gauges.push_back(std::move(*gauge));
  }
  if (!served.empty())
    probes.push_back(std::make_unique<GpuGaugeProbe>(served, std::move(gauges), blocking));
}

}  // namespace pm
