// A thread's registers by their DWARF numbers, on x86-64 and arm64.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace pm {

#if defined(__x86_64__)
inline constexpr unsigned frame_pointer = 6;
inline constexpr unsigned stack_pointer = 7;
inline constexpr unsigned program_counter = 16;
inline constexpr std::array<unsigned, 6> syscall_argument_registers{5, 4, 1, 10, 8, 9};
// For PERF_SAMPLE_REGS_USER: the mask, and the registers in the order in which a sample has them.
inline constexpr std::uint64_t sampled_register_mask = 0xff01ff;
inline constexpr std::array<unsigned, 17> sampled_registers{0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                            8, 9, 10, 11, 12, 13, 14, 15};
inline std::uint64_t without_signature(std::uint64_t return_address) { return return_address; }
#else
inline constexpr unsigned frame_pointer = 29;
inline constexpr unsigned link_register = 30;
inline constexpr unsigned stack_pointer = 31;
inline constexpr unsigned program_counter = 32;
inline constexpr std::array<unsigned, 6> syscall_argument_registers{0, 1, 2, 3, 4, 5};
inline constexpr std::uint64_t sampled_register_mask = (std::uint64_t{1} << 33U) - 1;
inline constexpr std::array<unsigned, 33> sampled_registers{
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
// Pointer authentication keeps a signature in the bits above an address.
inline std::uint64_t without_signature(std::uint64_t return_address) {
  return return_address & ((std::uint64_t{1} << 48U) - 1);
}
#endif
inline constexpr unsigned register_count = program_counter + 1;

// Any of them can be unknown: /proc gives only a few of a thread that waits.
class Registers {
 public:
  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t number) const {
    if (number >= register_count || (known_ >> number & 1U) == 0) return std::nullopt;
    return values_[number];
  }
  void set(unsigned number, std::uint64_t value) {
    values_.at(number) = value;
    known_ |= std::uint64_t{1} << number;
  }

  [[nodiscard]] std::uint64_t pc() const { return values_[program_counter]; }
  [[nodiscard]] std::uint64_t sp() const { return values_[stack_pointer]; }

 private:
  std::array<std::uint64_t, register_count> values_{};
  std::uint64_t known_ = 0;
};

}  // namespace pm
