// The queries for memory regions of Linux's i915_drm.h and xe_drm.h. Most distributions do not have
// the second yet.
#pragma once

#include <sys/ioctl.h>

#include <array>
#include <cstdint>

namespace pm::intel_drm {

// Both drivers number the classes of memory alike.
inline constexpr std::uint16_t device_memory = 1;

// Both drivers' regions have this layout. For i915 `amount` is what is free, for xe what is used.
struct MemoryRegion {
  std::uint16_t memory_class, instance;
  std::uint32_t unused;
  std::uint64_t size, amount;
  std::array<std::uint64_t, 8> rest;
};

struct I915Regions {
  std::uint32_t count;
  std::array<std::uint32_t, 3> reserved;
  std::array<MemoryRegion, 16> regions;
};

struct I915QueryItem {
  std::uint64_t id = 4;
  // Negative after a failure, as an errno.
  std::int32_t length = sizeof(I915Regions);
  std::uint32_t flags = 0;
  std::uint64_t data = 0;
};

struct I915Query {
  std::uint32_t count = 1, flags = 0;
  std::uint64_t items = 0;
};

struct XeRegions {
  std::uint32_t count, padding;
  std::array<MemoryRegion, 16> regions;
};

struct XeQuery {
  std::uint64_t extensions = 0;
  // A size of zero asks for the size, and any other must be exact.
  std::uint32_t id = 1, size = 0;
  std::uint64_t data = 0;
  std::array<std::uint64_t, 2> reserved{};
};

inline constexpr unsigned long i915_query = _IOWR('d', 0x79, I915Query);
inline constexpr unsigned long xe_query = _IOWR('d', 0x40, XeQuery);

}  // namespace pm::intel_drm
