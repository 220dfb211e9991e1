// The memory that kernels work on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "os/sysroot.h"

namespace pm {

inline constexpr std::uint64_t kibibyte = 1024;
inline constexpr std::uint64_t mebibyte = 1024 * kibibyte;

// Private memory that no one has touched yet.
class KernelBuffer {
 public:
  // Huge pages, where the system grants them, keep page walks and uneven use of a cache's sets out
  // of a result.
  enum class Pages { small, huge };

  // Throws if the memory is refused.
  KernelBuffer(std::uint64_t size_bytes, Pages pages);
  KernelBuffer(const KernelBuffer&) = delete;
  KernelBuffer& operator=(const KernelBuffer&) = delete;
  ~KernelBuffer();

  [[nodiscard]] std::byte* data() const { return data_; }
  // Gives each page memory of its own, near the calling thread. Unwritten pages all share one.
  void fill(unsigned char value = 1) const;
  // Makes the pages untouched again.
  void discard() const;

 private:
  std::uint64_t size_bytes_;
  std::uint64_t mapped_bytes_;
  void* mapping_;
  std::byte* data_;
};

// Half of what the machine, this process's cgroups and its address space limit leave.
std::uint64_t spare_memory_bytes(const Sysroot& root);

}  // namespace pm
