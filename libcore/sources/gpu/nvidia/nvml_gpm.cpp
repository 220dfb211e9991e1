// NVML's GPU Performance Monitoring, whose metrics are computed between two samples.
#include <algorithm>
#include <cmath>

#include "sources/gpu/nvidia/nvml_library.h"

namespace pm {
namespace {

constexpr Duration gpm_window = std::chrono::milliseconds{100};

std::optional<nvml::Gpm> gpm_id_of(const GpuMetric& metric) {
  using enum nvml::Gpm;
  constexpr std::array<std::pair<std::string_view, nvml::Gpm>, 13> ids{
      {{"gpm.graphics_activity", graphics},
       {"gpm.sm_activity", sm},
       {"gpm.sm_occupancy", occupancy},
       {"gpm.tensor_activity", tensor},
       {"gpm.fp64_activity", fp64},
       {"gpm.fp32_activity", fp32},
       {"gpm.fp16_activity", fp16},
       {"gpm.integer_activity", integer},
       {"gpm.dram_activity", dram},
       {"gpm.nvlink_transmit_rate", nvlink_transmit},
       {"gpm.nvlink_receive_rate", nvlink_receive},
       {"pcie.transmit_rate", pcie_transmit},
       {"pcie.receive_rate", pcie_receive}}};
  for (const auto& [name, id] : ids) {
    if (name == metric.full_name()) return id;
  }
  return std::nullopt;
}

class GpmSample {
 public:
  explicit GpmSample(const Nvml& nvml)
      : nvml_{nvml}, handle_{nvml.get<void*>("nvmlGpmSampleAlloc")} {}
  GpmSample(const GpmSample&) = delete;
  GpmSample& operator=(const GpmSample&) = delete;
  ~GpmSample() { nvml_.attempt("nvmlGpmSampleFree", handle_); }

  void take(const GpuDevice& device) {
    began_ = Clock::now();
    if (device.mig_id) {
      nvml_.call("nvmlGpmMigSampleGet", device.nvml, *device.mig_id, handle_);
    } else {
      nvml_.call("nvmlGpmSampleGet", device.nvml, handle_);
    }
    ended_ = Clock::now();
  }
  [[nodiscard]] void* handle() const { return handle_; }
  // The least time that can lie between the two samples.
  [[nodiscard]] Duration since(const GpmSample& earlier) const { return began_ - earlier.ended_; }

 private:
  const Nvml& nvml_;
  void* handle_;
  Instant began_;
  Instant ended_;
};

class GpmProbe final : public GpuProbe {
 public:
  GpmProbe(const Nvml& nvml, GpuDevice device, GpuTallies tallies)
      : GpuProbe{std::move(tallies)},
        nvml_{nvml},
        device_{std::move(device)},
        first_{nvml},
        even_{nvml},
        odd_{nvml} {
    first_.take(device_);
  }

  [[nodiscard]] Duration period() const override { return {}; }

  void start() override {
    first_.take(device_);
    previous_ = &first_;
  }

  void sample(Moment moment) override {
    GpmSample& latest = previous_ == &even_ ? odd_ : even_;
    latest.take(device_);
    evaluate(*previous_, latest, GpuTally::Span::interval);
    // From the first sample, so that intervals that were too short are included.
    if (moment == Moment::end) evaluate(first_, latest, GpuTally::Span::whole);
    previous_ = &latest;
  }

 private:
  void evaluate(const GpmSample& from, const GpmSample& to, GpuTally::Span span) {
    if (to.since(from) <= gpm_window) return;
    const auto request = std::make_unique<nvml::GpmMetrics>();
    request->first = from.handle();
    request->second = to.handle();
    for (const GpuTally* tally : tallies())
      request->metrics.at(request->count++).id = gpm_id_of(tally->metric()).value();
    nvml_.call("nvmlGpmMetricsGet", request.get());
    for (std::size_t i = 0; i < tallies().size(); ++i) {
      GpuTally& tally = *tallies()[i];
      try {
        tally.add(value_of(request->metrics.at(i), tally.metric()), to.since(from), span);
      } catch (const Error& error) {
        tally.fail(problem_from(error), span);
      }
    }
  }

  [[nodiscard]] long double value_of(const nvml::GpmMetric& result, const GpuMetric& metric) const {
    nvml_.check(result.status, "nvmlGpmMetricsGet");
    const bool percent = metric.unit == "share";
    // The two samples' clocks differ a little, so a full load can come out just above 100.
    if (!std::isfinite(result.value) || result.value < 0 || (percent && result.value > 101))
      throw Error{"NVML marks it as having no value"};
    return percent ? std::min(result.value, 100.0) / 100.0L : result.value * 1048576.0L;
  }

  const Nvml& nvml_;
  GpuDevice device_;
  GpmSample first_;
  GpmSample even_;
  GpmSample odd_;
  const GpmSample* previous_ = &first_;
};

}  // namespace

void open_nvml_gpm(const Nvml& nvml, const GpuDevice& device, const GpuTallies& tallies,
                   GpuProbes& probes) {
  GpuTallies own;
  std::ranges::copy_if(tallies, std::back_inserter(own), [](const GpuTally* tally) {
    return gpm_id_of(tally->metric()).has_value();
  });
  if (own.empty()) return;
  try {
    if (nvml.get<nvml::GpmSupport>("nvmlGpmQueryDeviceSupport", device.nvml).supported == 0) {
      throw GpuLacks{"the device has no GPM, which needs Hopper or newer",
                     "use hardware counters, such as "
                     "gpu::sm__cycles_active.avg.pct_of_peak_sustained_elapsed"};
    }
    probes.push_back(std::make_unique<GpmProbe>(nvml, device, own));
    for (GpuTally* tally : own) tally->serve(gpm_window);
  } catch (const Error& error) {
    // The PCIe rates are left to nvmlDeviceGetPcieThroughput.
    for (GpuTally* tally : own) {
      const auto id = gpm_id_of(tally->metric());
      if (id != nvml::Gpm::pcie_transmit && id != nvml::Gpm::pcie_receive) tally->refuse(error);
    }
  }
}

}  // namespace pm
