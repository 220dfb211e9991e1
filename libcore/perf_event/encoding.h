// What a name means to perf_event_open.
#pragma once

#include <linux/perf_event.h>

#include "perf_event/pmu.h"

namespace pm {

struct Encoding {
  // Null for the kernel's fixed types, and for hardware events where sysfs shows no core PMU.
  const Pmu* pmu = nullptr;
  perf_event_attr attr{};
  // A bit for each general counter that can count it, or zero if all can; and how many it takes.
  std::uint64_t counters = 0;
  int occupies = 1;

  [[nodiscard]] PmuRole role() const {
    if (pmu != nullptr) return pmu->role;
    const bool hardware = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE ||
                          attr.type == PERF_TYPE_RAW;
    return hardware ? PmuRole::core : PmuRole::software;
  }
};

// Intel's top-down pseudo-events have event code 0 and unit masks from 0x80; slots has 0x04.
inline constexpr std::uint64_t slots_config = 0x0400;
inline bool has_topdown_metric_config(const Encoding& encoding) {
  return (encoding.attr.config & ~0x0700ULL) == 0x8000 && encoding.attr.type != PERF_TYPE_HW_CACHE;
}

inline Encoding make_encoding(std::uint32_t type, std::uint64_t config, const Pmu* pmu = nullptr) {
  Encoding encoding{pmu};
  encoding.attr.type = type;
  encoding.attr.config = config;
  return encoding;
}

}  // namespace pm
