#include "sources/gpu/nvidia/cupti_library.h"

#include "base/text.h"
#include "pm/error.h"

namespace pm {

Cupti::Cupti() : found_{find_cupti(true)} {}

void Cupti::check(cupti::Status status, const char* function, bool claims_counters) const {
  if (status == cupti::success) return;
  if (status == cupti::insufficient_privileges ||
      status == cupti::virtual_insufficient_privileges) {
    throw Error{"NVIDIA's driver refuses this user permission to read hardware counters",
                "run with sudo, or load the driver with NVreg_RestrictProfilingToAdminUsers=0"};
  }
  const char* text = nullptr;
  found_.library.function<cupti::Status(cupti::Status, const char**)>("cuptiGetResultString")(
      status, &text);
  std::string remedy;
  if (claims_counters || status == cupti::hardware_busy) {
    remedy = "only one profiler can use a GPU's counters: end Nsight or pause DCGM";
  } else if (!found_.has_helpers && contains(function, "ProfilerHost")) {
    remedy = fmt::format("put its libnvperf_host.so beside {}; with conda, install cuda-cupti-dev",
                         found_.file);
  }
  throw Error{
      fmt::format("{} failed: {}", function, text == nullptr ? std::to_string(status) : text),
      remedy};
}

std::uint32_t Cupti::version() const {
  std::uint32_t number = 0;
  found_.library.function<cupti::Status(std::uint32_t*)>("cuptiGetVersion")(&number);
  return number;
}

Notes Cupti::notes() const {
  Notes notes;
  for (const std::string& cause : found_.passed_over)
    notes.emplace_back(fmt::format("{}, so {} is used.", cause, found_.file));
  if (!found_.has_helpers) {
    notes.emplace_back(fmt::format(
        "{} has no libnvperf_host.so beside it, so the metrics may be another release's.",
        found_.file));
  }
  return notes;
}

CuptiHost::CuptiHost(const Cupti& cupti, const std::string& chip, cupti::Profiler profiler,
                     const std::uint8_t* availability)
    : cupti_{cupti},
      handle_{cupti
                  .call(cupti::HostInitialize{
                      .profiler = profiler, .chip = chip.c_str(), .availability = availability})
                  .host} {}

CuptiHost::~CuptiHost() {
  cupti::HostDeinitialize parameters{.host = handle_};
  cupti_.attempt(parameters);
}

CuptiHost::Config CuptiHost::configure(std::vector<const char*> names) const {
  cupti_.call(
      cupti::HostConfigAddMetrics{.host = handle_, .names = names.data(), .count = names.size()});
  const std::size_t bytes = cupti_.call(cupti::HostGetConfigImageSize{.host = handle_}).bytes;
  Config config{std::vector<std::uint8_t>(bytes)};
  cupti_.call(
      cupti::HostGetConfigImage{.host = handle_, .bytes = bytes, .config = config.image.data()});
  config.passes =
      cupti_.call(cupti::HostGetNumOfPasses{.bytes = bytes, .config = config.image.data()}).passes;
  return config;
}

}  // namespace pm
