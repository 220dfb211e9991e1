// Loops whose work is known to the instruction, written in assembly for each architecture.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pm {

// Runs a loop `turns` times, at least once. Each kernel says what it does with the other arguments.
using KernelCode = void(std::uint64_t turns, void* data, std::uint64_t size, std::uint64_t stride);

// What one turn does, on every architecture.
inline constexpr int instructions_per_turn = 16;
inline constexpr int branches_per_turn = 8;
inline constexpr int accesses_per_turn = 16;

// A whole number of turns of the widest reading loop.
inline constexpr std::uint64_t read_block_bytes = 2048;

enum class Precision { sp, dp };

struct FlopKernel {
  KernelCode* code = nullptr;
  Precision precision{};
  // "scalar", "256" or "sve".
  std::string width;
  // Otherwise half of its instructions add, and half multiply.
  bool fma = false;
  std::uint64_t flops_per_turn = 0;
  // The instruction set that it needs and this CPU lacks. Empty if it can run.
  std::string missing;

  // "flops.dp.256.fma"
  [[nodiscard]] std::string name() const {
    return (precision == Precision::dp ? "flops.dp." : "flops.sp.") + width + (fma ? ".fma" : "");
  }
};

struct VectorSet {
  std::string name;
  // Of its FlopKernels.
  std::string width;
  bool fma = false;
  bool supported = false;
  // A turn reads all `size` bytes, a multiple of read_block_bytes.
  KernelCode* read = nullptr;
};

struct Kernels {
  KernelCode* instructions = nullptr;
  // Some are taken, and some are not.
  KernelCode* branches = nullptr;
  // A turn has one branch that goes either way at random.
  KernelCode* coin = nullptr;
  // These two stay within 2 KiB.
  KernelCode* loads = nullptr;
  KernelCode* stores = nullptr;
  // A turn loads from one of `size` places, `stride` bytes apart, at random, once the load before
  // it has ended.
  KernelCode* scatter = nullptr;
  // A turn stores a byte `stride` bytes after the last.
  KernelCode* touch = nullptr;
  // As `coin`, but the branch waits for some 24 cycles of arithmetic, while the core goes on along
  // the path that it guessed.
  KernelCode* slow_coin = nullptr;
  // A turn has 16 multiplications, each of which needs the result of the one before.
  KernelCode* chain = nullptr;
  std::vector<FlopKernel> flops;
  // From worst to best, so the last supported one is the default.
  std::vector<VectorSet> vectors;
};

// Throws on an architecture that has none.
const Kernels& native_kernels();

// The widest that this CPU supports if `name` is empty. Throws UsageError.
const VectorSet& choose_vectors(const Kernels& kernels, const std::string& name);

const FlopKernel& peak_kernel(const Kernels& kernels, const VectorSet& set, Precision precision);

}  // namespace pm
