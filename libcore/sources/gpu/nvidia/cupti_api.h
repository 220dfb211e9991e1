// The part of CUPTI's binary interface that pm uses. A test compares it with the toolkit's headers.
// Each structure is the argument of its `function`, and its `size` ends at its last member.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pm::cupti {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 8;
inline constexpr Status hardware_busy = 26;
inline constexpr Status insufficient_privileges = 35;
inline constexpr Status virtual_insufficient_privileges = 40;

enum class MetricType : int { counter, ratio, throughput };
enum class Profiler : int { range, sampling };
inline constexpr int trigger_by_time = 1;
inline constexpr int keep_oldest = 0;
inline constexpr int stopped_as_image_full = 1;
// The version of CUDA 12.8, in which SamplingSetConfig gained `append_mode`.
inline constexpr std::uint32_t version_with_append_mode = 26;
// That of CUDA 12.9, the first to sample DRAM's bytes and sectors.
inline constexpr std::uint32_t version_with_dram_bytes = 28;

struct ProfilerInitialize {
  static constexpr const char* function = "cuptiProfilerInitialize";
  std::size_t size = 16;
  void* reserved = nullptr;
};

struct DeviceGetChipName {
  static constexpr const char* function = "cuptiDeviceGetChipName";
  std::size_t size = 32;
  void* reserved = nullptr;
  std::size_t device{};
  const char* chip{};
};

struct HostGetSupportedChips {
  static constexpr const char* function = "cuptiProfilerHostGetSupportedChips";
  std::size_t size = 32;
  void* reserved = nullptr;
  std::size_t count{};
  const char* const* chips{};
};

struct HostInitialize {
  static constexpr const char* function = "cuptiProfilerHostInitialize";
  std::size_t size = 48;
  void* reserved = nullptr;
  Profiler profiler{};
  const char* chip{};
  const std::uint8_t* availability{};
  void* host{};
};

struct HostDeinitialize {
  static constexpr const char* function = "cuptiProfilerHostDeinitialize";
  std::size_t size = 24;
  void* reserved = nullptr;
  void* host{};
};

struct HostGetBaseMetrics {
  static constexpr const char* function = "cuptiProfilerHostGetBaseMetrics";
  std::size_t size = 48;
  void* reserved = nullptr;
  void* host{};
  MetricType type{};
  const char** names{};
  std::size_t count{};
};

struct HostGetSubMetrics {
  static constexpr const char* function = "cuptiProfilerHostGetSubMetrics";
  std::size_t size = 56;
  void* reserved = nullptr;
  void* host{};
  MetricType type{};
  const char* name{};
  std::size_t count{};
  const char** suffixes{};
};

struct HostGetMetricProperties {
  static constexpr const char* function = "cuptiProfilerHostGetMetricProperties";
  std::size_t size = 60;
  void* reserved = nullptr;
  void* host{};
  const char* name{};
  const char* description{};
  const char* hardware_unit{};
  const char* unit{};
  MetricType type{};
};

struct HostConfigAddMetrics {
  static constexpr const char* function = "cuptiProfilerHostConfigAddMetrics";
  std::size_t size = 40;
  void* reserved = nullptr;
  void* host{};
  const char** names{};
  std::size_t count{};
};

struct HostGetConfigImageSize {
  static constexpr const char* function = "cuptiProfilerHostGetConfigImageSize";
  std::size_t size = 32;
  void* reserved = nullptr;
  void* host{};
  std::size_t bytes{};
};

struct HostGetConfigImage {
  static constexpr const char* function = "cuptiProfilerHostGetConfigImage";
  std::size_t size = 40;
  void* reserved = nullptr;
  void* host{};
  std::size_t bytes{};
  std::uint8_t* config{};
};

struct HostGetNumOfPasses {
  static constexpr const char* function = "cuptiProfilerHostGetNumOfPasses";
  std::size_t size = 40;
  void* reserved = nullptr;
  std::size_t bytes{};
  std::uint8_t* config{};
  std::size_t passes{};
};

struct HostEvaluateToGpuValues {
  static constexpr const char* function = "cuptiProfilerHostEvaluateToGpuValues";
  std::size_t size = 72;
  void* reserved = nullptr;
  void* host{};
  const std::uint8_t* image{};
  std::size_t bytes{};
  std::size_t index{};
  const char** names{};
  std::size_t count{};
  double* values{};
};

struct SamplingGetCounterAvailability {
  static constexpr const char* function = "cuptiPmSamplingGetCounterAvailability";
  std::size_t size = 40;
  void* reserved = nullptr;
  std::size_t device{};
  std::size_t bytes{};
  std::uint8_t* availability{};
};

struct SamplingEnable {
  static constexpr const char* function = "cuptiPmSamplingEnable";
  std::size_t size = 32;
  void* reserved = nullptr;
  std::size_t device{};
  void* sampler{};
};

struct SamplingDisable {
  static constexpr const char* function = "cuptiPmSamplingDisable";
  std::size_t size = 24;
  void* reserved = nullptr;
  void* sampler{};
};

struct SamplingSetConfig {
  static constexpr const char* function = "cuptiPmSamplingSetConfig";
  std::size_t size = 64;
  void* reserved = nullptr;
  void* sampler{};
  std::size_t bytes{};
  const std::uint8_t* config{};
  std::size_t buffer_bytes{};
  std::uint64_t period_ns{};
  int trigger{};
  int append_mode{};
};

struct SamplingStart {
  static constexpr const char* function = "cuptiPmSamplingStart";
  std::size_t size = 24;
  void* reserved = nullptr;
  void* sampler{};
};

struct SamplingStop {
  static constexpr const char* function = "cuptiPmSamplingStop";
  std::size_t size = 24;
  void* reserved = nullptr;
  void* sampler{};
};

struct SamplingGetCounterDataSize {
  static constexpr const char* function = "cuptiPmSamplingGetCounterDataSize";
  std::size_t size = 56;
  void* reserved = nullptr;
  void* sampler{};
  const char** names{};
  std::size_t count{};
  std::uint32_t samples{};
  std::size_t bytes{};
};

struct SamplingCounterDataImageInitialize {
  static constexpr const char* function = "cuptiPmSamplingCounterDataImageInitialize";
  std::size_t size = 40;
  void* reserved = nullptr;
  void* sampler{};
  std::size_t bytes{};
  std::uint8_t* image{};
};

struct SamplingDecodeData {
  static constexpr const char* function = "cuptiPmSamplingDecodeData";
  std::size_t size = 45;
  void* reserved = nullptr;
  void* sampler{};
  std::uint8_t* image{};
  std::size_t bytes{};
  int stop_reason{};
  std::uint8_t overflow{};
};

struct SamplingGetCounterDataInfo {
  static constexpr const char* function = "cuptiPmSamplingGetCounterDataInfo";
  std::size_t size = 56;
  void* reserved = nullptr;
  const std::uint8_t* image{};
  std::size_t bytes{};
  std::size_t total{};
  std::size_t populated{};
  std::size_t completed{};
};

struct SamplingCounterDataGetSampleInfo {
  static constexpr const char* function = "cuptiPmSamplingCounterDataGetSampleInfo";
  std::size_t size = 64;
  void* reserved = nullptr;
  void* sampler{};
  const std::uint8_t* image{};
  std::size_t bytes{};
  std::size_t index{};
  std::uint64_t start_ns{};
  std::uint64_t end_ns{};
};

}  // namespace pm::cupti
