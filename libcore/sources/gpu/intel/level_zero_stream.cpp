// Level Zero's metric streamer, which reports a whole device's counters at a fixed period.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/text.h"
#include "sources/gpu/intel/level_zero_library.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

constexpr Duration level_zero_period = 5ms;

long double level_zero_number(const ze::TypedValue& value) {
  const auto low = static_cast<std::uint32_t>(value.bits);
  switch (value.type) {
    case ze::ValueType::uint32:
      return low;
    case ze::ValueType::uint64:
      return value.bits;
    case ze::ValueType::float32:
      return std::bit_cast<float>(low);
    case ze::ValueType::float64:
      return std::bit_cast<double>(value.bits);
    case ze::ValueType::bool8:
      return (low & 0xff) == 0 ? 0 : 1;
  }
  return NAN;
}

// Keeps groups active on a device for as long as any stream needs them.
class LevelZeroContext {
 public:
  LevelZeroContext(const LevelZero& library, const LevelZeroDevice& device)
      : library_{library}, device_{device.handle} {
    const ze::ContextDescription description;
    library.call("zeContextCreate", device.driver, &description, &handle_);
  }
  LevelZeroContext(const LevelZeroContext&) = delete;
  LevelZeroContext& operator=(const LevelZeroContext&) = delete;
  ~LevelZeroContext() {
    library_.attempt("zetContextActivateMetricGroups", handle_, device_, 0U,
                     static_cast<void**>(nullptr));
    library_.attempt("zeContextDestroy", handle_);
  }

  void activate(std::vector<void*> groups) const {
    library_.call("zetContextActivateMetricGroups", handle_, device_,
                  static_cast<std::uint32_t>(groups.size()), groups.data());
  }

  void* open_stream(void* group, ze::StreamerDescription& description) const {
    void* stream = nullptr;
    const char* function = "zetMetricStreamerOpen";
    // Intel's driver reports a refused stream as an unknown error.
    LevelZero::check(library_.attempt(function, handle_, device_, group, &description,
                                      static_cast<void*>(nullptr), &stream),
                     function, level_zero_paranoid_remedy);
    return stream;
  }

 private:
  const LevelZero& library_;
  void* device_;
  void* handle_ = nullptr;
};

class LevelZeroProbe final : public GpuProbe {
 public:
  LevelZeroProbe(const LevelZero& library, std::shared_ptr<LevelZeroContext> context,
                 const LevelZeroGroup& group, const GpuTallies& tallies)
      : GpuProbe{tallies}, library_{library}, context_{std::move(context)}, group_{group} {
    for (const GpuTally* tally : tallies) columns_.push_back(column_of(tally->metric().name));
    // Opening now finds a refusal before the command runs.
    reopen();
  }
  ~LevelZeroProbe() override { close(); }

  [[nodiscard]] Duration period() const override { return 50ms; }
  // The driver can round the period that it was asked for.
  [[nodiscard]] Duration report_period() const { return Duration{description_.period_ns}; }

  // A new stream holds nothing from before the start.
  void start() override { reopen(); }

  void sample(Moment /*moment*/) override {
    std::size_t bytes = 0;
    library_.call("zetMetricStreamerReadData", stream_, UINT32_MAX, &bytes,
                  static_cast<std::uint8_t*>(nullptr));
    if (bytes == 0) return;
    if (raw_.size() < bytes) raw_.resize(bytes);
    library_.call("zetMetricStreamerReadData", stream_, UINT32_MAX, &bytes, raw_.data());
    if (bytes == 0) return;

    std::uint32_t count = 0;
    const auto calculate = [&](ze::TypedValue* values) {
      const char* function = "zetMetricGroupCalculateMetricValues";
      LevelZero::check(
          library_.attempt(function, group_.handle, ze::calculate_values, bytes,
                           static_cast<const std::uint8_t*>(raw_.data()), &count, values),
          function, "on a GPU of several tiles, set ZE_FLAT_DEVICE_HIERARCHY=FLAT");
    };
    calculate(nullptr);
    std::vector<ze::TypedValue> values(count);
    if (count > 0) calculate(values.data());
    const std::size_t width = group_.group.metrics.size();
    for (std::size_t at = 0; at + width <= std::min<std::size_t>(count, values.size()); at += width)
      take(&values[at]);
  }

 private:
  [[nodiscard]] std::size_t column_of(const std::string& name) const {
    const auto& metrics = group_.group.metrics;
    return std::ranges::find(metrics, name, &GpuMetric::name) - metrics.begin();
  }

  // The hardware also reports at each context switch, so reports differ in length.
  void take(const ze::TypedValue* report) {
    Duration length = report_period();
    if (const std::size_t time = column_of("GpuTime"); time < group_.group.metrics.size()) {
      const long double ns =
          level_zero_number(report[time]) * group_.group.metrics[time].scale * 1e9L;
      if (ns >= 0 && ns < 1e15L) length = Duration{static_cast<std::int64_t>(ns)};
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      GpuTally& tally = *tallies()[i];
      const long double number = level_zero_number(report[columns_[i]]);
      if (!std::isfinite(number)) tally.fail({"Level Zero marks a report as having no value"});
      tally.add(number * tally.metric().scale, length);
    }
  }

  void close() {
    if (stream_ != nullptr) library_.attempt("zetMetricStreamerClose", stream_);
    stream_ = nullptr;
  }

  void reopen() {
    close();
    // Drivers size their buffer by the reports between notifications.
    description_ = {.notify_every = 4096, .period_ns = level_zero_period.count()};
    stream_ = context_->open_stream(group_.handle, description_);
  }

  const LevelZero& library_;
  std::shared_ptr<LevelZeroContext> context_;
  const LevelZeroGroup& group_;
  std::vector<std::size_t> columns_;
  ze::StreamerDescription description_;
  void* stream_ = nullptr;
  std::vector<std::uint8_t> raw_;
};

using LevelZeroPlan = std::map<std::uint32_t, std::pair<const LevelZeroGroup*, GpuTallies>>;

LevelZeroPlan plan_level_zero_streams(const LevelZeroDevice& device, const GpuTallies& tallies) {
  LevelZeroPlan by_domain;
  for (GpuTally* tally : tallies) {
    const GpuMetric& metric = tally->metric();
    for (const LevelZeroGroup& each : device.groups) {
      if (metric.backend != GpuBackendId::level_zero || each.group.name != metric.group ||
          std::ranges::count(each.group.metrics, metric.name, &GpuMetric::name) == 0)
        continue;
      auto& [group, own] = by_domain.try_emplace(each.domain, &each, GpuTallies{}).first->second;
      if (group == &each) {
        own.push_back(tally);
      } else {
        tally->refuse(Error{fmt::format("the device cannot measure {} together with {}",
                                        metric.group, group->group.name),
                            "measure one group in each run"});
      }
    }
  }
  return by_domain;
}

}  // namespace

void open_level_zero_streams(const LevelZero& library, const LevelZeroDevice& device,
                             const GpuTallies& tallies, GpuProbes& probes) {
  const LevelZeroPlan plan = plan_level_zero_streams(device, tallies);
  std::vector<void*> handles;
  for (const auto& entry : plan) handles.push_back(entry.second.first->handle);
  std::shared_ptr<LevelZeroContext> context;
  for (const auto& [domain, stream] : plan) {
    const auto& [group, own] = stream;
    try {
      if (!context) {
        auto created = std::make_shared<LevelZeroContext>(library, device);
        created->activate(handles);
        context = std::move(created);
      }
      auto probe = std::make_unique<LevelZeroProbe>(library, context, *group, own);
      for (GpuTally* tally : own) tally->serve(probe->report_period(), probe->report_period());
      probes.push_back(std::move(probe));
    } catch (const Error& error) {
      for (GpuTally* tally : own) tally->refuse(error);
    }
  }
}

}  // namespace pm
