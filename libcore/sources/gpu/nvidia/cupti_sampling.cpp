#include "sources/gpu/nvidia/cupti_sampling.h"

#include <cmath>
#include <thread>
#include <utility>

namespace pm {
namespace {

using namespace std::chrono_literals;

constexpr Duration cupti_period = 2ms;
// Samples reach the host a few periods late.
constexpr Duration cupti_window = 10ms;
constexpr std::size_t cupti_buffer_bytes = std::size_t{128} << 20;
constexpr std::uint32_t cupti_image_samples = 256;
// Each trial of what fits takes milliseconds, and a wildcard can name thousands of metrics.
constexpr int cupti_trial_limit = 32;

std::vector<const char*> cupti_names(const GpuTallies& tallies) {
  std::vector<const char*> names;
  for (const GpuTally* tally : tallies) names.push_back(tally->metric().name.c_str());
  return names;
}

struct CuptiChip {
  const Cupti& cupti;
  std::string name;
  std::vector<std::uint8_t> availability;

  [[nodiscard]] CuptiHost host() const {
    return {cupti, name, cupti::Profiler::sampling, availability.data()};
  }

  // CUPTI also accepts a configuration of several passes, which sampling cannot run.
  [[nodiscard]] bool fits(const GpuTallies& tallies) const {
    try {
      return host().configure(cupti_names(tallies)).passes <= 1;
    } catch (const Error&) {
      return false;
    }
  }

  [[nodiscard]] GpuTallies keep_what_fits(const GpuTallies& tallies) const {
    if (fits(tallies)) return tallies;
    GpuTallies kept;
    int failures = 0;
    for (GpuTally* tally : tallies) {
      kept.push_back(tally);
      const bool tried = failures < cupti_trial_limit;
      if (tried && fits(kept)) continue;
      kept.pop_back();
      ++failures;
      if (tried && !fits({tally})) {
        tally->refuse(Error{"this device cannot sample it in one pass",
                            "choose another metric, or use Nsight Compute, which replays kernels"});
      } else {
        tally->refuse(Error{"it does not fit into one pass with the GPU counters before it",
                            "measure it in a run of its own"});
      }
    }
    return kept;
  }
};

class CuptiSession {
 public:
  CuptiSession(const Cupti& cupti, std::size_t device)
      : cupti_{cupti}, handle_{cupti.call(cupti::SamplingEnable{.device = device}).sampler} {}
  CuptiSession(const CuptiSession&) = delete;
  CuptiSession& operator=(const CuptiSession&) = delete;
  ~CuptiSession() {
    cupti::SamplingStop stop{.sampler = handle_};
    if (running_) cupti_.attempt(stop);
    cupti::SamplingDisable disable{.sampler = handle_};
    cupti_.attempt(disable);
  }

  [[nodiscard]] void* handle() const { return handle_; }
  void start() {
    if (!running_) cupti_.call(cupti::SamplingStart{.sampler = handle_});
    running_ = true;
  }
  void stop() {
    if (std::exchange(running_, false)) cupti_.call(cupti::SamplingStop{.sampler = handle_});
  }

 private:
  const Cupti& cupti_;
  void* handle_;
  bool running_ = false;
};

class CuptiProbe final : public GpuProbe {
 public:
  CuptiProbe(const CuptiChip& chip, std::size_t device, const GpuTallies& tallies)
      : GpuProbe{tallies},
        cupti_{chip.cupti},
        names_{cupti_names(tallies)},
        host_{chip.host()},
        config_{host_.configure(names_)},
        session_{cupti_, device} {
    // Turing and GA100 have only a trigger by clock cycles, of which there are one or two per ns.
    const bool by_time = !chip.name.starts_with("TU") && chip.name != "GA100";
    cupti::SamplingSetConfig settings{.sampler = session_.handle(),
                                      .bytes = config_.image.size(),
                                      .config = config_.image.data(),
                                      .buffer_bytes = cupti_buffer_bytes,
                                      .period_ns = cupti_period.count(),
                                      .trigger = by_time ? cupti::trigger_by_time : 0,
                                      .append_mode = cupti::keep_oldest};
    if (cupti_.version() < cupti::version_with_append_mode)
      settings.size = offsetof(cupti::SamplingSetConfig, append_mode);
    cupti_.call(settings);
    image_.resize(cupti_
                      .call(cupti::SamplingGetCounterDataSize{.sampler = session_.handle(),
                                                              .names = names_.data(),
                                                              .count = names_.size(),
                                                              .samples = cupti_image_samples})
                      .bytes);
  }

  [[nodiscard]] Duration period() const override { return 100ms; }

  // The first sample reaches back to when the counters were configured, so it is dropped.
  void start() override {
    session_.start();
    last_end_ns_ = 0;
    for (int tries = 0; tries < 100 && last_end_ns_ == 0; ++tries) {
      std::this_thread::sleep_for(cupti_period);
      decode(false);
    }
  }

  void sample(Moment moment) override {
    if (moment == Moment::end) {
      // The sample under way would be lost.
      std::this_thread::sleep_for(cupti_period);
      session_.stop();
    }
    decode(true);
  }

 private:
  void decode(bool keep) {
    for (bool more = true; more;) {
      cupti_.call(cupti::SamplingCounterDataImageInitialize{
          .sampler = session_.handle(), .bytes = image_.size(), .image = image_.data()});
      cupti::SamplingDecodeData decoded{
          .sampler = session_.handle(), .image = image_.data(), .bytes = image_.size()};
      const cupti::Status status = cupti_.attempt(decoded);
      if (decoded.overflow != 0 || status == cupti::out_of_memory) {
        throw Error{"the GPU's sample buffer overflowed, and samples were lost",
                    "keep pm running while it measures, or measure fewer counters"};
      }
      cupti_.check(status, cupti::SamplingDecodeData::function);
      const std::size_t count = cupti_
                                    .call(cupti::SamplingGetCounterDataInfo{.image = image_.data(),
                                                                            .bytes = image_.size()})
                                    .completed;
      for (std::size_t index = 0; index < count; ++index) take(index, keep);
      more = count > 0 && decoded.stop_reason == cupti::stopped_as_image_full;
    }
  }

  void take(std::size_t index, bool keep) {
    const auto times =
        cupti_.call(cupti::SamplingCounterDataGetSampleInfo{.sampler = session_.handle(),
                                                            .image = image_.data(),
                                                            .bytes = image_.size(),
                                                            .index = index});
    const std::uint64_t previous_end_ns = std::exchange(last_end_ns_, times.end_ns);
    if (!keep || previous_end_ns == 0 || times.end_ns <= times.start_ns) return;
    const Duration gap{static_cast<std::int64_t>(times.start_ns - previous_end_ns)};

    std::vector<double> values(names_.size());
    cupti_.call(cupti::HostEvaluateToGpuValues{.host = host_.handle(),
                                               .image = image_.data(),
                                               .bytes = image_.size(),
                                               .index = index,
                                               .names = names_.data(),
                                               .count = names_.size(),
                                               .values = values.data()});
    for (std::size_t i = 0; i < values.size(); ++i) {
      GpuTally& tally = *tallies()[i];
      if (gap > cupti_period / 2)
        tally.fail({"some of the GPU's samples were lost", "measure again"});
      if (!std::isfinite(values[i])) tally.fail({"CUPTI marks a sample as having no value"});
      tally.add(static_cast<long double>(values[i]) * tally.metric().scale,
                Duration{times.end_ns - times.start_ns});
    }
  }

  const Cupti& cupti_;
  std::vector<const char*> names_;
  CuptiHost host_;
  CuptiHost::Config config_;
  CuptiSession session_;
  std::vector<std::uint8_t> image_;
  std::uint64_t last_end_ns_ = 0;
};

}  // namespace

void open_cupti_sampling(const Cupti& cupti, std::size_t device, const std::string& chip,
                         const GpuTallies& tallies, GpuProbes& probes) {
  CuptiChip known{cupti, chip};
  known.availability.resize(
      cupti.call(cupti::SamplingGetCounterAvailability{.device = device}).bytes);
  cupti.call(cupti::SamplingGetCounterAvailability{.device = device,
                                                   .bytes = known.availability.size(),
                                                   .availability = known.availability.data()});
  const GpuTallies kept = known.keep_what_fits(tallies);
  if (kept.empty()) return;
  probes.push_back(std::make_unique<CuptiProbe>(known, device, kept));
  for (GpuTally* tally : kept) tally->serve(cupti_window, cupti_window * 9 / 10);
}

}  // namespace pm
