#include "sources/gpu/source.h"

#include "base/text.h"
#include "sources/gpu/meter.h"
#include "sources/gpu/names.h"

namespace pm {
namespace {

class GpuSource final : public Source {
 public:
  explicit GpuSource(Sysroot root) : root_{std::move(root)} {}

  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::gpu; }
  [[nodiscard]] std::string description() const override {
    return "NVIDIA, Intel and AMD GPUs; pm-gpu-metrics also lists the vendors' own metrics";
  }

  EventListing list(bool /*everything*/) override {
    EventListing result;
    for (const GpuGroup& group : common_gpu_groups()) {
      for (const GpuMetric& metric : group.metrics)
        result.events.push_back({"gpu::" + metric.full_name(), metric.description, metric.unit});
    }
    return result;
  }

  Events resolve(const std::string& name) override {
    if (!lowercase(name).starts_with("gpu::")) return {};
    const GpuName wanted = parse_gpu_name(name);
    const std::string device = wanted.device ? fmt::format(":{}", *wanted.device) : "";
    if (!has_wildcard(wanted.metric))
      return {event_for(name, {look_up_gpu_metric(gpus(), wanted.metric), wanted.device})};
    Events events;
    for (const GpuMetric& metric : match_gpu_metrics(gpus(), wanted.metric))
      events.push_back(event_for("gpu::" + metric.full_name() + device, {metric, wanted.device}));
    return events;
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    return open_gpu_events(gpus(), events, own, target);
  }

 private:
  static Event event_for(const std::string& name, const GpuEvent& detail) {
    const GpuMetric& metric = detail.metric;
    const bool is_device_level =
        metric.scope == Scope::device && metric.over_time != Aggregate::sum;
    return {.name = name,
            .unit = metric.unit,
            .aggregate = metric.over_time,
            .over_devices = is_device_level ? std::optional{metric.over_devices} : std::nullopt,
            .scope = metric.scope,
            .detail = detail,
            .caveat = metric.caveat,
            .problem = metric.problem};
  }

  Gpus& gpus() { return gpus_ ? *gpus_ : gpus_.emplace(root_); }

  Sysroot root_;
  std::optional<Gpus> gpus_;
};

}  // namespace

std::unique_ptr<Source> make_gpu_source(const Sysroot& root) {
  return std::make_unique<GpuSource>(root);
}

}  // namespace pm
