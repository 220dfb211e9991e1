// The GPU metrics that pm itself defines.
#include "base/immortal.h"
#include "sources/gpu/metric.h"

namespace pm {
namespace {

struct CommonGpuRow {
  const char* name;
  const char* unit;
  Aggregate over_time;
  Aggregate over_devices;
  const char* description;
  const char* caveat = "";
};

GpuGroup common_gpu_group(const char* name, const char* description,
                          std::initializer_list<CommonGpuRow> rows, Scope scope = Scope::device) {
  GpuGroup group{name, description};
  for (const CommonGpuRow& row : rows) {
    group.metrics.push_back({name, row.name, row.description, row.unit, row.over_time,
                             row.over_devices, scope, row.caveat});
  }
  return group;
}

GpuGroups make_common_gpu_groups() {
  using enum Aggregate;
  const char* stepped =
      "a GPU's energy counter can advance in steps of 100 ms, so each value can be off by one step";
  const char* kept_awake =
      "Level Zero's metrics keep a GPU awake while they are measured, as does utilization on xe";
  const char* polled =
      "it is read every 20 ms, so what a process does in its last 20 ms can be missing";
  return {
      common_gpu_group(
          "device", "Load, memory, clocks, power and temperature",
          {{"utilization", "share", mean, mean, "Time in which the device ran any work"},
           {"awake", "share", mean, mean, "Time out of the idle state RC6 (Intel)", kept_awake},
           {"memory_utilization", "share", mean, mean,
            "Time in which device memory was read or written"},
           {"memory_used", "B", max, sum, "Device memory that all programs have allocated"},
           {"memory_total", "B", last, sum, "Size of device memory"},
           {"clock", "Hz", mean, mean, "Clock of the compute units"},
           {"memory_clock", "Hz", mean, mean, "Clock of device memory"},
           {"power", "W", mean, sum, "Power drawn"},
           {"power_limit", "W", last, sum, "Power above which the device slows down"},
           {"energy", "J", sum, sum, "Energy used", stepped},
           {"temperature", "°C", max, max, "Temperature of the chip"}}),
      common_gpu_group(
          "throttle", "Why the clocks were held down (NVIDIA)",
          {{"power_cap", "share", mean, mean, "Time at the power limit"},
           {"thermal", "share", mean, mean, "Time slowed down by heat"},
           {"hardware_slowdown", "share", mean, mean,
            "Time in which the hardware cut its clocks by half or more"},
           {"power_brake", "share", mean, mean, "Time slowed down at the power supply's request"},
           {"sync_boost", "share", mean, mean, "Time held to the clock of another GPU"},
           {"clock_setting", "share", mean, mean,
            "Time held to an application or display clock setting"}}),
      common_gpu_group(
          "ecc", "Errors in the device's memories (NVIDIA)",
          {{"corrected", "", sum, sum, "Errors that ECC corrected"},
           {"uncorrected", "", sum, sum, "Errors that ECC found, but could not correct"},
           {"corrected_lifetime", "", last, sum, "Corrected errors in the device's whole life"},
           {"uncorrected_lifetime", "", last, sum,
            "Uncorrected errors in the device's whole life"}}),
      common_gpu_group(
          "pcie", "The link to the host",
          {{"transmit_rate", "B/s", mean, sum, "Traffic from the device"},
           {"receive_rate", "B/s", mean, sum, "Traffic to the device"},
           {"generation", "", max, max, "PCIe generation of the link, which drops when idle"},
           {"lanes", "", max, max, "Width of the link"}}),
      common_gpu_group(
          "gpm", "Use of the SMs, their pipes and DRAM (NVIDIA Hopper and newer)",
          {{"graphics_activity", "share", mean, mean,
            "Time in which a compute or graphics program was active"},
           {"sm_activity", "share", mean, mean, "SMs that were busy"},
           {"sm_occupancy", "share", mean, mean, "Resident warps, of the most that fit"},
           {"tensor_activity", "share", mean, mean, "Time in which the tensor cores were busy"},
           {"fp64_activity", "share", mean, mean, "Time in FP64 arithmetic, without tensor cores"},
           {"fp32_activity", "share", mean, mean, "Time in FP32 arithmetic, without tensor cores"},
           {"fp16_activity", "share", mean, mean, "Time in FP16 arithmetic, without tensor cores"},
           {"integer_activity", "share", mean, mean, "Time in integer arithmetic"},
           {"dram_activity", "share", mean, mean, "DRAM bandwidth used, of its peak"},
           {"nvlink_transmit_rate", "B/s", mean, sum, "Traffic from the device on all NVLinks"},
           {"nvlink_receive_rate", "B/s", mean, sum, "Traffic to the device on all NVLinks"}}),
      common_gpu_group(
          "command", "What the measured processes alone use",
          {{"memory", "B", max, sum, "Device memory that they hold"},
           {"engine_time", "s", sum, sum, "Time that all engines spent on their work", polled},
           {"graphics_time", "s", sum, sum, "Time that the graphics engines spent on their work",
            polled},
           {"compute_time", "s", sum, sum, "Time that the compute engines spent on their work",
            polled},
           {"copy_time", "s", sum, sum, "Time that the copy engines spent on their work", polled},
           {"video_time", "s", sum, sum, "Time that the video engines spent on their work",
            polled}},
          Scope::command)};
}

}  // namespace

const GpuGroups& common_gpu_groups() {
  static const GpuGroups& groups = immortal(make_common_gpu_groups());
  return groups;
}

}  // namespace pm
