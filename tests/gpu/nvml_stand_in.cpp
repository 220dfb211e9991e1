// A stand-in for NVML with two devices, which aborts on a call that the manual forbids.
// STAND_IN names a folder. The words in its file `faults` take effect at once; its file `pid` holds
// a process that uses device 0.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "sources/gpu/nvidia/nvml_api.h"

// NOLINTBEGIN(readability-identifier-naming)
using namespace pm::nvml;

namespace {

int initialized = 0;
int live_samples = 0;
std::array<unsigned, 2> devices{0, 1};
std::array<std::uint64_t, 2> millijoules{};

struct Sample {
  void* device;
  double seconds;
};

void insist(bool holds) {
  if (!holds) std::abort();
}

std::array<char, 256> setting(const char* name) {
  std::array<char, 256> text{};
  std::array<char, 4096> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", std::getenv("STAND_IN"), name);
  if (FILE* file = std::fopen(path.data(), "re")) {
    std::fread(text.data(), 1, text.size() - 1, file);
    std::fclose(file);
  }
  return text;
}

bool fault(const char* word) { return std::strstr(setting("faults").data(), word) != nullptr; }

unsigned index_of(void* device) {
  insist(initialized > 0 && (device == devices.data() || device == &devices[1]));
  return *static_cast<unsigned*>(device);
}

template <typename Value>
Status give(void* device, Value* out, Value first, Value second) {
  if (index_of(device) == 1 && fault("lost")) return gpu_is_lost;
  if (fault("forbidden")) return no_permission;
  *out = index_of(device) == 0 ? first : second;
  return success;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() { return ++initialized, success; }
Status nvmlShutdown() { return insist(initialized-- > 0 && live_samples == 0), success; }
const char* nvmlErrorString(Status /*status*/) { return "stand-in error"; }
Status nvmlDeviceGetCount_v2(unsigned* count) {
  return insist(initialized > 0), *count = 2, success;
}
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  return *device = &devices.at(index), success;
}
Status nvmlDeviceGetName(void* /*device*/, char* name, unsigned size) {
  return std::snprintf(name, size, "Stand-in H100"), success;
}
Status nvmlDeviceGetUUID(void* device, char* uuid, unsigned size) {
  return std::snprintf(uuid, size, "GPU-abc%u-0000", index_of(device)), success;
}
Status nvmlDeviceGetPciInfo_v3(void* device, PciInfo* pci) {
  return *pci = {.bus = 0x10 + index_of(device)}, success;
}
Status nvmlDeviceGetUtilizationRates(void* device, Utilization* rates) {
  return give(device, rates, {fault("marker") ? ~0U : 80, 30}, {40, 10});
}
Status nvmlDeviceGetMemoryInfo_v2(void* device, MemoryV2* memory) {
  insist(memory->version == (sizeof *memory | 2U << 24));
  return give(device, memory, {.total = 8000, .used = 3000}, {.total = 8000, .used = 1000});
}
Status nvmlDeviceGetMemoryInfo(void* device, Memory* memory) {
  return give(device, memory, {}, {});
}
Status nvmlDeviceGetClockInfo(void* device, int clock, unsigned* mhz) {
  return clock == clock_sm ? give(device, mhz, 1500U, 1000U) : give(device, mhz, 2600U, 2600U);
}
Status nvmlDeviceGetPowerUsage(void* device, unsigned* milliwatts) {
  return give(device, milliwatts, 250500U, 100000U);
}
Status nvmlDeviceGetTotalEnergyConsumption(void* device, std::uint64_t* total) {
  const std::uint64_t now = millijoules.at(index_of(device)) += 7000;
  return give(device, total, now, now);
}
Status nvmlDeviceGetTemperature(void* device, int /*sensor*/, unsigned* celsius) {
  return give(device, celsius, 50U, 70U);
}
Status nvmlDeviceGetEnforcedPowerLimit(void* /*device*/, unsigned* /*limit*/) {
  return not_supported;
}
Status nvmlDeviceGetCurrentClocksThrottleReasons(void* device, std::uint64_t* reasons) {
  return give(device, reasons, reason_power_cap, reason_hardware_thermal);
}
Status nvmlDeviceGetPcieThroughput(void* device, int /*counter*/, unsigned* kilobytes) {
  return give(device, kilobytes, 1U, 5U);
}

Status nvmlDeviceGetComputeRunningProcesses_v3(void* device, unsigned* count, Process* list) {
  if (index_of(device) == 1) return *count = 0, success;
  const bool fits = *count >= 100;
  *count = 100;
  if (!fits) return insufficient_size;
  for (unsigned i = 0; i < 100; ++i) list[i] = {1U << 23 | i, 5};
  list[99] = {static_cast<unsigned>(std::strtoul(setting("pid").data(), nullptr, 10)), 2048};
  return success;
}
Status nvmlDeviceGetGraphicsRunningProcesses_v3(void* device, unsigned* count, Process* list) {
  return nvmlDeviceGetComputeRunningProcesses_v3(device, count, list);
}

Status nvmlGpmQueryDeviceSupport(void* device, GpmSupport* support) {
  insist(support->version == 1);
  return give(device, &support->supported, 1U, 0U);
}
Status nvmlGpmSampleAlloc(void** sample) { return ++live_samples, *sample = new Sample{}, success; }
Status nvmlGpmSampleFree(void* sample) {
  return --live_samples, delete static_cast<Sample*>(sample), success;
}
Status nvmlGpmSampleGet(void* device, void* sample) {
  insist(index_of(device) == 0);
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  *static_cast<Sample*>(sample) = {
      device, static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9};
  return success;
}
Status nvmlGpmMetricsGet(GpmMetrics* request) {
  const Sample& first = *static_cast<Sample*>(request->first);
  const Sample& second = *static_cast<Sample*>(request->second);
  insist(request->version == 1 && first.device != nullptr && first.device == second.device &&
         second.seconds - first.seconds > 0.1);
  for (unsigned i = 0; i < request->count; ++i) {
    GpmMetric& metric = request->metrics.at(i);
    metric.status = metric.id == Gpm::fp16 ? not_supported : success;
    metric.value = metric.id == Gpm::fp64 ? __builtin_nan("") : static_cast<unsigned>(metric.id);
  }
  return success;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
