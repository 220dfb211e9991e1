// A stand-in for CUPTI and for the CUDA driver, which aborts on a call out of the documented order.
// A session gives one sample at its start and 300 once stopped. STAND_IN_CUPTI names a fault.
// With REAL_CATALOGUE it leaves all that needs no GPU to the real CUPTI that it is linked with.
#include <array>
#include <cstdlib>
#include <cstring>

#include "sources/gpu/nvidia/cupti_api.h"

// NOLINTBEGIN(readability-identifier-naming)
using namespace pm::cupti;

namespace {

enum class State { off, enabled, configured, started, stopped };
struct Session {
  State state;
  std::size_t pending, decoded;
};
struct Image {
  std::size_t capacity, first, count;
};

bool cuda_ready = false;
bool profiler_ready = false;
std::array<Session, 2> sessions{};
std::array counters{"dram__bytes_read", "sm__cycles_active", "lts__second_pass"};
std::array ratios{"sm__average_ratio"};

void insist(bool holds) {
  if (!holds) std::abort();
}

bool fault(const char* name) {
  const char* chosen = std::getenv("STAND_IN_CUPTI");
  return chosen != nullptr && std::strcmp(chosen, name) == 0;
}

Status step(void* sampler, State from, State to) {
  State& state = static_cast<Session*>(sampler)->state;
  insist(state == from);
  state = to;
  return success;
}

const Image& image_at(const std::uint8_t* bytes) { return *reinterpret_cast<const Image*>(bytes); }

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return cuda_ready = true, 0; }
int cuDeviceGetByPCIBusId(int* device, const char* address) {
  return *device = address[6] - '0', 0;
}

Status cuptiGetVersion(std::uint32_t* version);
Status cuptiGetResultString(Status /*status*/, const char** text) {
  return *text = "stand-in error", success;
}
Status cuptiProfilerInitialize(ProfilerInitialize* /*p*/) {
  return insist(cuda_ready), profiler_ready = true, success;
}
Status cuptiDeviceGetChipName(DeviceGetChipName* p) {
  return insist(profiler_ready), p->chip = "GH100", success;
}

#ifndef REAL_CATALOGUE
Status cuptiGetVersion(std::uint32_t* version) { return *version = 130000, success; }

// A host is its number of passes, and so is a configuration.
Status cuptiProfilerHostInitialize(HostInitialize* p) {
  return p->host = new std::uint8_t{}, success;
}
Status cuptiProfilerHostDeinitialize(HostDeinitialize* p) {
  return delete static_cast<std::uint8_t*>(p->host), success;
}
Status cuptiProfilerHostGetBaseMetrics(HostGetBaseMetrics* p) {
  p->names = p->type == MetricType::counter ? counters.data() : ratios.data();
  p->count = p->type == MetricType::counter ? counters.size()
             : p->type == MetricType::ratio ? 1
                                            : 0;
  return success;
}
Status cuptiProfilerHostGetMetricProperties(HostGetMetricProperties* p) {
  p->description = "A stand-in";
  p->hardware_unit = p->name[0] == 'd' ? "dram" : p->name[0] == 's' ? "sm" : "lts";
  p->unit = p->name[0] == 'd' ? "byte" : "gpc_cycle";
  return success;
}
Status cuptiProfilerHostConfigAddMetrics(HostConfigAddMetrics* p) {
  auto& passes = *static_cast<std::uint8_t*>(p->host);
  passes = 1;
  for (std::size_t i = 0; i < p->count; ++i)
    passes += p->count > 1 && p->names[i][0] == 'l' ? 1 : 0;
  return success;
}
Status cuptiProfilerHostGetConfigImageSize(HostGetConfigImageSize* p) {
  return p->bytes = 1, success;
}
Status cuptiProfilerHostGetConfigImage(HostGetConfigImage* p) {
  return *p->config = *static_cast<std::uint8_t*>(p->host), success;
}
Status cuptiProfilerHostGetNumOfPasses(HostGetNumOfPasses* p) {
  return p->passes = *p->config, success;
}
#endif

Status cuptiProfilerHostEvaluateToGpuValues(HostEvaluateToGpuValues* p) {
  insist(p->index < image_at(p->image).count);
  for (std::size_t i = 0; i < p->count; ++i) {
    p->values[i] = std::strstr(p->names[i], "pct") == nullptr ? 1000 : 25;
    if (fault("marker")) p->values[i] = __builtin_nan("");
  }
  return success;
}

Status cuptiPmSamplingGetCounterAvailability(SamplingGetCounterAvailability* p) {
  return p->bytes = 0, fault("forbidden") ? insufficient_privileges : success;
}
Status cuptiPmSamplingEnable(SamplingEnable* p) {
  return insist(profiler_ready),
         step(p->sampler = &sessions.at(p->device), State::off, State::enabled);
}
Status cuptiPmSamplingSetConfig(SamplingSetConfig* p) {
  std::uint32_t version = 0;
  cuptiGetVersion(&version);
  // In 12.6, which has the version 24, the structure ends before its last member.
  insist(p->size == (version == 24 ? 60 : 64) && (p->bytes > 1 || *p->config == 1));
  return step(p->sampler, State::enabled, State::configured);
}
Status cuptiPmSamplingStart(SamplingStart* p) {
  static_cast<Session*>(p->sampler)->pending = 1;
  return step(p->sampler, State::configured, State::started);
}
Status cuptiPmSamplingStop(SamplingStop* p) {
  static_cast<Session*>(p->sampler)->pending += 300;
  return step(p->sampler, State::started, State::stopped);
}
Status cuptiPmSamplingDisable(SamplingDisable* p) {
  auto& session = *static_cast<Session*>(p->sampler);
  insist(session.state != State::off && session.state != State::started);
  return session = {}, success;
}
Status cuptiPmSamplingGetCounterDataSize(SamplingGetCounterDataSize* p) {
  return p->bytes = sizeof(Image) + p->samples, success;
}
Status cuptiPmSamplingCounterDataImageInitialize(SamplingCounterDataImageInitialize* p) {
  return *reinterpret_cast<Image*>(p->image) = {p->bytes - sizeof(Image)}, success;
}
Status cuptiPmSamplingDecodeData(SamplingDecodeData* p) {
  auto& session = *static_cast<Session*>(p->sampler);
  auto& image = *reinterpret_cast<Image*>(p->image);
  insist(session.state >= State::started && image.capacity > 0 && image.count == 0);
  image.first = session.decoded;
  image.count = session.pending < image.capacity ? session.pending : image.capacity;
  session.pending -= image.count;
  session.decoded += image.count;
  p->stop_reason = session.pending > 0 ? stopped_as_image_full : 2;
  p->overflow = fault("overflow") && session.state == State::stopped ? 1 : 0;
  return success;
}
Status cuptiPmSamplingGetCounterDataInfo(SamplingGetCounterDataInfo* p) {
  return p->completed = image_at(p->image).count, success;
}
Status cuptiPmSamplingCounterDataGetSampleInfo(SamplingCounterDataGetSampleInfo* p) {
  p->start_ns = (image_at(p->image).first + p->index + 1) * 2000000;
  p->end_ns = p->start_ns + (fault("gap") ? 500000 : 2000000);
  return success;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
