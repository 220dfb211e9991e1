// The programs that pm-bench validate measures.
#pragma once

#include <cstdint>
#include <string>

namespace pm {

struct KnownWorkload {
  std::string kernel;
  std::uint64_t turns = 0;
  // Of the memory that it works on, for those that take a size.
  std::uint64_t size_bytes = 0;

  // "KERNEL,TURNS" or "KERNEL,TURNS,BYTES".
  [[nodiscard]] std::string text() const;
};

// The unit of "scatter".
inline constexpr std::uint64_t scatter_line_bytes = 64;
// In a turn of "flops.mixed", each FLOP kernel that the CPU can run does this many operations.
inline constexpr std::uint64_t mixed_flops_per_kernel = std::uint64_t{7} * 11 * 16384;

// These throw UsageError.
KnownWorkload parse_workload(const std::string& text);
void run_workload(const KnownWorkload& workload);

}  // namespace pm
