// The memory that pm-stat shares with a command's programs, which add blocks to it without a lock.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "os/mapping.h"
#include "os/shared_memory.h"
#include "sources/app/blocks.h"

namespace pm {

inline constexpr const char* arena_variable = "PM_SHARED_MEMORY";

class Arena {
 public:
  // Each gives nothing on failure. pm-stat creates a shared arena, which the command's programs
  // attach to. A program on its own creates a private one, which only its forks share.
  static std::optional<Arena> create_shared();
  static std::optional<Arena> attach(std::string_view address);
  static std::optional<Arena> create_private(std::size_t most_bytes = SIZE_MAX);

  // Empties a shared arena for the next run, under a new address. False if a program has used it.
  [[nodiscard]] bool renew();

  // What attach() takes.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::uint64_t token() const { return token_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] ArenaHead& head() const { return *reinterpret_cast<ArenaHead*>(bytes_.data()); }
  [[nodiscard]] BlockHead& block_at(BlockId id) const {
    return *reinterpret_cast<BlockHead*>(&bytes_[id]);
  }
  [[nodiscard]] BlockId id_of(const void* block) const {
    return static_cast<BlockId>(static_cast<const std::byte*>(block) - bytes_.data());
  }
  // Whether a block of that size fits in the arena at that place.
  [[nodiscard]] bool holds(std::size_t id, std::size_t size_bytes) const;

  // Zeroed, and unseen by readers until it is published. Null if the arena is full.
  template <typename Block>
  [[nodiscard]] Block* allocate(std::size_t trailing_bytes = 0) const {
    return reinterpret_cast<Block*>(allocate_bytes(sizeof(Block) + trailing_bytes));
  }
  template <typename Block>
  static void publish(Block& block) {
    block.head.kind.store(Block::kind, std::memory_order_release);
  }

 private:
  void format(std::span<std::byte> bytes);
  [[nodiscard]] BlockHead* allocate_bytes(std::size_t size_bytes) const;

  SharedMemory shared_;
  Mapping private_;
  std::span<std::byte> bytes_;
  std::uint64_t token_ = 0;
};

std::uint64_t random_word();

}  // namespace pm
