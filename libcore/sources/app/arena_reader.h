// Walks an arena's blocks, trusting none of them: a program's stray write can change any byte.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sources/app/arena.h"
#include "sources/event.h"

namespace pm {

// A published block that lies within its arena.
struct BlockView {
  BlockId id = 0;
  BlockKind kind{};
  std::span<std::byte> bytes;

  // Null if it is another kind of block, or too small. The program can change it at any time, so
  // copy a member before checking it.
  template <typename Block>
  [[nodiscard]] Block* as(std::size_t trailing_bytes = 0) const {
    const bool fits = kind == Block::kind && sizeof(Block) + trailing_bytes <= bytes.size();
    return fits ? reinterpret_cast<Block*>(bytes.data()) : nullptr;
  }
  [[nodiscard]] std::optional<std::string> text(std::size_t offset, std::size_t size_bytes) const;
};

class ArenaReader {
 public:
  explicit ArenaReader(const Arena& arena) : arena_{arena} {}

  // Visits what has been published since the last call. `visit` returns false for a damaged block.
  void advance(const std::function<bool(const BlockView&)>& visit);
  // For damage that shows only after a block's visit.
  void mark_damaged() { damaged_ = true; }
  // Why nothing on the arena can be believed; null if it can.
  [[nodiscard]] const Problem* problem() const;

 private:
  const Arena& arena_;
  std::size_t next_ = block_alignment;
  std::vector<BlockView> unfinished_;
  bool damaged_ = false;
};

}  // namespace pm
