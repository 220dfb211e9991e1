#include "symbols/stack_memory.h"

#include <sys/uio.h>

#include <cstring>

namespace pm {
namespace {

constexpr std::size_t stack_block_bytes = 16 << 10;

std::optional<std::uint64_t> word_in(std::string_view bytes, std::uint64_t offset) {
  std::uint64_t value = 0;
  if (offset > bytes.size() || bytes.size() - offset < sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace

std::string_view read_process_memory(pid_t process, std::uint64_t address, std::size_t size_bytes,
                                     std::string& buffer) {
  if (buffer.size() < size_bytes) buffer.resize(size_bytes);
  const iovec ours{buffer.data(), size_bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process.
  const iovec theirs{reinterpret_cast<void*>(address), size_bytes};
  const ssize_t got = ::process_vm_readv(process, &ours, 1, &theirs, 1, 0);
  return {buffer.data(), got < 0 ? 0 : static_cast<std::size_t>(got)};
}

std::optional<std::uint64_t> StackMemory::word(std::uint64_t address) {
  if (const auto copied = word_in(copy_, address - start_); copied || process_ == 0) return copied;
  if (const auto held = word_in(block_, address - block_start_)) return held;
  // A frame's saved registers lie side by side, and are read in any order.
  block_start_ = address & ~std::uint64_t{0x3ff};
  block_ = read_process_memory(process_, block_start_, stack_block_bytes, buffer_);
  return word_in(block_, address - block_start_);
}

}  // namespace pm
