// A stand-in for NVML with two devices, which aborts on a call that the manual forbids.
// STAND_IN names a folder. The words in its file `faults` take effect at once; its file `pid` holds
// a process that uses device 0. With the word `mps` that process is a client of MPS, and with `mig`
// device 0 has the GPU instances 1, of two compute instances, and 5.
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
// Each compute instance's GPU instance.
std::array<unsigned, 3> instances{1, 1, 5};
std::array<std::uint64_t, 2> millijoules{};

struct Sample {
  void* device;
  double seconds;
  unsigned instance;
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

// Its place in `instances`, or -1 for a whole GPU.
int instance_of(void* device) {
  for (int i = 0; i < 3; ++i) {
    if (device == &instances.at(i)) return i;
  }
  return -1;
}

Status list_processes(void* device, unsigned* count, Process* list, bool lists_ours) {
  if (instance_of(device) < 0 ? index_of(device) == 1 : instance_of(device) != 1)
    return *count = 0, success;
  const bool fits = *count >= 100;
  *count = 100;
  if (!fits) return insufficient_size;
  for (unsigned i = 0; i < 100; ++i) list[i] = {1U << 23 | i, 5};
  if (lists_ours)
    list[99] = {static_cast<unsigned>(std::strtoul(setting("pid").data(), nullptr, 10)), 2048};
  return success;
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
Status nvmlDeviceGetName(void* device, char* name, unsigned size) {
  const std::array profiles{"", " MIG 1c.3g.40gb", " MIG 2c.3g.40gb", " MIG 1g.10gb"};
  return std::snprintf(name, size, "Stand-in H100%s", profiles.at(instance_of(device) + 1)),
         success;
}
Status nvmlDeviceGetUUID(void* device, char* uuid, unsigned size) {
  if (instance_of(device) >= 0)
    return std::snprintf(uuid, size, "MIG-def%d", instance_of(device)), success;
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
  if (const int i = instance_of(device); i >= 0)
    return *memory = {.total = i < 2 ? 4000U : 1000U, .used = i < 2 ? 300U : 20U}, success;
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
Status nvmlDeviceGetTotalEccErrors(void* device, int type, int counter, std::uint64_t* count) {
  if (index_of(device) == 1) return not_supported;
  *count = counter == over_lifetime ? 900 : 40;
  if (type == errors_uncorrected) *count /= 10;
  if (type == errors_corrected && fault("flips")) *count += 3;
  if (counter == since_driver_load && fault("cleared")) *count = 0;
  return success;
}
Status nvmlDeviceGetPcieThroughput(void* device, int /*counter*/, unsigned* kilobytes) {
  return give(device, kilobytes, 1U, 5U);
}

Status nvmlDeviceGetComputeRunningProcesses_v3(void* device, unsigned* count, Process* list) {
  return list_processes(device, count, list, !fault("mps"));
}
Status nvmlDeviceGetGraphicsRunningProcesses_v3(void* device, unsigned* count, Process* list) {
  return instance_of(device) < 0 ? list_processes(device, count, list, !fault("mps"))
                                 : not_supported;
}
Status nvmlDeviceGetMPSComputeRunningProcesses_v3(void* device, unsigned* count, Process* list) {
  return fault("mps") ? list_processes(device, count, list, true) : not_supported;
}

Status nvmlDeviceGetMigMode(void* device, unsigned* mode, unsigned* pending) {
  return *mode = *pending = index_of(device) == 0 && fault("mig") ? mig_enabled : 0, success;
}
Status nvmlDeviceGetMaxMigDeviceCount(void* /*device*/, unsigned* count) {
  return *count = 7, success;
}
// The indices have gaps, as they do once an instance was destroyed.
Status nvmlDeviceGetMigDeviceHandleByIndex(void* device, unsigned index, void** instance) {
  insist(index_of(device) == 0 && index < 7);
  constexpr Status not_found = 6;
  return index % 3 == 0 ? (*instance = &instances.at(index / 3), success) : not_found;
}
Status nvmlDeviceGetGpuInstanceId(void* instance, unsigned* id) {
  return *id = instances.at(instance_of(instance)), success;
}
Status nvmlDeviceGetHandleByUUID(const char* uuid, void** instance) {
  return *instance = &instances.at(uuid[7] - '0'), success;
}
Status nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void* instance, void** device) {
  return insist(instance_of(instance) >= 0), *device = devices.data(), success;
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
Status nvmlGpmMigSampleGet(void* device, unsigned id, void* sample) {
  insist(fault("mig") && (id == 1 || id == 5));
  nvmlGpmSampleGet(device, sample);
  return static_cast<Sample*>(sample)->instance = id, success;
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
    metric.value += 10 * first.instance;
  }
  return success;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
