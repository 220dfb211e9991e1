#include "sources/gpu/gauges.h"

#include <utility>

namespace pm {
namespace {

class GpuGaugeProbe final : public GpuProbe {
 public:
  GpuGaugeProbe(GpuTracks tracks, std::vector<GpuGauge> gauges, bool blocking)
      : GpuProbe{std::move(tracks)}, gauges_{std::move(gauges)}, blocking_{blocking} {}

  [[nodiscard]] Duration period() const override { return std::chrono::milliseconds{50}; }
  [[nodiscard]] bool blocks() const override { return blocking_; }

  void start() override {
    started_ = Clock::now();
    states_.assign(gauges_.size(), {.read_at = started_});
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      if (gauges_[i].kind != GpuGauge::Kind::level) read_counter(i, Moment::interval);
    }
  }

  void sample(Moment moment) override {
    if (blocking_ && moment != Moment::poll) return repeat_failures();
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      if (gauges_[i].kind == GpuGauge::Kind::level) {
        read_level(i, moment);
      } else if (moment != Moment::poll) {
        read_counter(i, moment);
      }
    }
  }

 private:
  struct State {
    Instant read_at;
    std::optional<long double> count;
    std::optional<Problem> failure;
    bool moved = false;
    bool stood_still = false;
  };

  void repeat_failures() {
    for (std::size_t i = 0; i < gauges_.size(); ++i) {
      if (const auto& failure = states_[i].failure) tracks()[i]->fail(*failure);
    }
  }

  // A failure that passes only lowers the coverage.
  void read_level(std::size_t i, Moment moment) {
    GpuTrack& track = *tracks()[i];
    State& state = states_[i];
    const Instant now = Clock::now();
    try {
      const long double value = gauges_[i].read();
      state.failure.reset();
      // So early, it describes the time before the start.
      if (now - started_ < gauges_[i].window && !blocking_) return;
      track.add(value, now - state.read_at);
    } catch (const Error& error) {
      state.failure = problem_from(error);
      track.miss(now - state.read_at);
      if (moment == Moment::end) track.fail(*state.failure);
      if (moment == Moment::interval || blocking_)
        track.fail(*state.failure, GpuTrack::Span::interval);
    }
    state.read_at = now;
  }

  void read_counter(std::size_t i, Moment moment) {
    GpuTrack& track = *tracks()[i];
    State& state = states_[i];
    // The increase since a failed reading is not this interval's alone.
    if (state.failure)
      track.fail(*state.failure, state.count ? GpuTrack::Span::interval : GpuTrack::Span::both);
    state.failure.reset();
    try {
      const Instant now = Clock::now();
      const long double count = gauges_[i].read();
      const long double increase = count - state.count.value_or(count);
      if (increase < 0)
        track.fail({"the counter was reset during the measurement", "measure again"});
      const Duration length = now - state.read_at;
      const bool rate = gauges_[i].kind == GpuGauge::Kind::rate;
      // A counter that stands still has not been updated: no device uses no energy. Its next
      // increase then belongs to the whole, and to no one interval.
      if (increase == 0 && state.count) {
        if (moment == Moment::end && rate && state.moved)
          track.add(0, length, GpuTrack::Span::whole);
        state.stood_still = true;
        return;
      }
      if (std::exchange(state.stood_still, false))
        track.fail({"the driver did not update its counter during the interval before",
                    "give a longer interval"},
                   GpuTrack::Span::interval);
      if (increase > 0) track.add(rate ? increase / to_seconds(length) : increase, length);
      state.moved = state.moved || increase > 0;
      state.read_at = now;
      state.count = count;
    } catch (const Error& error) {
      state.failure = problem_from(error);
      track.fail(*state.failure,
                 moment == Moment::end ? GpuTrack::Span::both : GpuTrack::Span::interval);
    }
  }

  std::vector<GpuGauge> gauges_;
  bool blocking_;
  std::vector<State> states_;
  Instant started_;
};

}  // namespace

void open_gpu_gauges(const GpuTracks& tracks,
                     const std::function<std::optional<GpuGauge>(const std::string&)>& gauge_for,
                     GpuProbes& probes, bool blocking) {
  GpuTracks served;
  std::vector<GpuGauge> gauges;
  for (GpuTrack* track : tracks) {
    if (!track->wanted() || !track->metric().backend.empty()) continue;
    auto gauge = gauge_for(track->metric().full_name());
    if (!gauge) continue;
    try {
      gauge->read();
    } catch (const Error& error) {
      track->refuse(error);
      continue;
    }
    // An interval as long as the window must not fail by its jitter.
    const bool bounded = blocking || gauge->kind != GpuGauge::Kind::level;
    track->serve(gauge->window, bounded ? gauge->window * 9 / 10 : Duration{});
    served.push_back(track);
    gauges.push_back(std::move(*gauge));
  }
  if (!served.empty())
    probes.push_back(std::make_unique<GpuGaugeProbe>(served, std::move(gauges), blocking));
}

}  // namespace pm
