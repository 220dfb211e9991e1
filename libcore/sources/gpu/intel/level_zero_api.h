// The part of Level Zero's binary interface that pm uses. A test compares it with the headers.
#pragma once

#include <array>
#include <cstdint>

namespace pm::ze {

using Status = std::uint32_t;
inline constexpr Status success = 0;
inline constexpr Status device_lost = 0x70000001;
inline constexpr Status insufficient_permissions = 0x70010000;
inline constexpr Status not_available = 0x70010001;
inline constexpr Status dropped_data = 0x70020001;
inline constexpr Status uninitialized = 0x78000001;

inline constexpr std::uint32_t init_gpu_only = 1;
inline constexpr std::uint32_t device_type_gpu = 1;
inline constexpr std::uint32_t time_based = 2;
inline constexpr std::uint32_t calculate_values = 0;

enum class MetricKind : std::uint32_t {
  duration,
  event,
  event_with_range,
  throughput,
  timestamp,
  flag,
  ratio,
  raw
};
enum class ValueType : std::uint32_t { uint32, uint64, float32, float64, bool8 };

using Text = std::array<char, 256>;

struct DeviceProperties {
  std::uint32_t structure = 0x3;
  void* next = nullptr;
  std::uint32_t type = 0;
  std::array<std::uint32_t, 23> unused{};
  Text name{};
};

struct PciProperties {
  std::uint32_t structure = 0x10008;
  void* next = nullptr;
  std::uint32_t domain = 0, bus = 0, device = 0, function = 0;
  std::array<std::uint64_t, 2> speed{};
};

struct ContextDescription {
  std::uint32_t structure = 0xd;
  const void* next = nullptr;
  std::uint32_t flags = 0;
};

struct GroupProperties {
  std::uint32_t structure = 0x1;
  void* next = nullptr;
  Text name{}, description{};
  std::uint32_t sampling = 0, domain = 0, metrics = 0;
};

struct MetricProperties {
  std::uint32_t structure = 0x2;
  void* next = nullptr;
  Text name{}, description{}, component{};
  std::uint32_t tier = 0;
  MetricKind type{};
  ValueType value_type{};
  Text unit{};
};

struct StreamerDescription {
  std::uint32_t structure = 0x3;
  const void* next = nullptr;
  std::uint32_t notify_every = 0, period_ns = 0;
};

struct TypedValue {
  ValueType type;
  // A union of the types.
  std::uint64_t bits;
};

}  // namespace pm::ze
