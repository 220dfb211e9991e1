#include "sources/app/arena_reader.h"

#include "base/immortal.h"

namespace pm {

std::optional<std::string> BlockView::text(std::size_t offset, std::size_t size_bytes) const {
  if (size_bytes > app_name_limit_bytes || offset + size_bytes > bytes.size()) return std::nullopt;
  return std::string{reinterpret_cast<const char*>(bytes.data() + offset), size_bytes};
}

void ArenaReader::advance(const std::function<bool(const BlockView&)>& visit) {
  const auto is_done = [&](BlockView view) {
    view.kind = arena_.block_at(view.id).kind.load(std::memory_order_acquire);
    if (view.kind == BlockKind::unfinished) return false;
    damaged_ = damaged_ || view.kind > BlockKind::region_cell || !visit(view);
    return true;
  };
  // All blocks are listed before any is visited. What a block refers to was published before the
  // block was claimed, so it is then visited first.
  const std::size_t claimed = arena_.head().next;
  while (!damaged_ && arena_.holds(next_, block_alignment)) {
    const auto id = static_cast<BlockId>(next_);
    const std::size_t size_bytes = arena_.block_at(id).size_bytes.load(std::memory_order_acquire);
    if (size_bytes == 0) break;
    damaged_ = !arena_.holds(id, size_bytes);
    if (!damaged_) unfinished_.push_back({id, {}, arena_.bytes().subspan(id, size_bytes)});
    next_ += size_bytes;
  }
  damaged_ = damaged_ || next_ < claimed;
  std::erase_if(unfinished_, is_done);
}

const Problem* ArenaReader::problem() const {
  static const Problem& overwritten =
      immortal(Problem{"the program overwrote the memory that it shares with pm",
                       "look for a stray write, as with valgrind or ASan"});
  static const Problem& full = immortal(
      Problem{"the program's regions and counters filled the memory that it shares with pm",
              "use fewer distinct names or threads; the room is 256 MiB, or 1/32 of ulimit -v"});
  const ArenaHead& head = arena_.head();
  if (damaged_ || head.token != arena_.token() || head.version != arena_version)
    return &overwritten;
  return head.overflowed == 0 ? nullptr : &full;
}

}  // namespace pm
