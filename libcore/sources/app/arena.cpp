#include "sources/app/arena.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/text.h"

namespace pm {
namespace {

// Under ulimit -v it leaves the program nearly all of its address space.
std::size_t arena_size_bytes() {
  constexpr rlim_t usual = rlim_t{256} << 20U;
  rlimit limit{RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &limit);
  return std::min(usual, limit.rlim_cur / 32 / block_alignment * block_alignment);
}

}  // namespace

std::uint64_t random_word() {
  std::uint64_t word = 1;
  return ::getrandom(&word, sizeof word, GRND_NONBLOCK) == sizeof word ? word : ::getpid();
}

void Arena::format(std::span<std::byte> bytes) {
  bytes_ = bytes;
  head().token = token_ = random_word();
  head().version = arena_version;
  head().next = block_alignment;
}

std::optional<Arena> Arena::create_shared() {
  Arena arena;
  arena.shared_ = SharedMemory::create(arena_size_bytes());
  if (!arena.shared_) return std::nullopt;
  arena.format(arena.shared_.bytes());
  return arena;
}

std::optional<Arena> Arena::create_private(std::size_t most_bytes) {
  Arena arena;
  const std::size_t size_bytes = std::min(most_bytes, arena_size_bytes());
  arena.private_ = Mapping{-1, size_bytes};
  if (!arena.private_) return std::nullopt;
  ::madvise(arena.private_.data(), size_bytes, MADV_DONTDUMP);
  arena.format({static_cast<std::byte*>(arena.private_.data()), size_bytes});
  return arena;
}

std::optional<Arena> Arena::attach(std::string_view address) {
  const auto parts = split(address, ':');
  const auto id = parse_unsigned(parts.front());
  const auto token = parse_unsigned(parts.back(), 16);
  if (parts.size() != 2 || !id || *id > INT_MAX || !token) return std::nullopt;
  Arena arena;
  arena.shared_ = SharedMemory::attach(static_cast<int>(*id));
  arena.bytes_ = arena.shared_.bytes();
  arena.token_ = *token;
  // A variable that has outlived its pm-stat can name somebody else's memory.
  if (arena.bytes_.size() < block_alignment || arena.head().token != *token) return std::nullopt;
  if (arena.head().version == arena_version) return arena;
  arena.head().misunderstood = 1;
  return std::nullopt;
}

bool Arena::renew() {
  // From here on, a process that is left from an earlier run is refused.
  head().token = 0;
  if (!shared_.is_unshared()) return false;
  std::memset(bytes_.data(), 0, head().next);
  format(bytes_);
  return true;
}

// The token has a fixed length, since the environment's changes how many instructions a program
// takes.
std::string Arena::address() const { return fmt::format("{}:{:016x}", shared_.id(), token_); }

bool Arena::holds(std::size_t id, std::size_t size_bytes) const {
  return id > 0 && size_bytes > 0 && (id | size_bytes) % block_alignment == 0 &&
         id + size_bytes <= bytes_.size();
}

// A block is claimed by writing its size, so a process that is killed here leaves no gap.
BlockHead* Arena::allocate_bytes(std::size_t size_bytes) const {
  const auto size = static_cast<std::uint32_t>((size_bytes + block_alignment - 1) /
                                               block_alignment * block_alignment);
  for (std::size_t id = head().next; holds(id, size);) {
    BlockHead& block = block_at(static_cast<BlockId>(id));
    std::uint32_t taken = 0;
    if (block.size_bytes.compare_exchange_strong(taken, size)) {
      head().next = static_cast<BlockId>(id + size);
      // Its pages fault now, and not inside a region.
      std::memset(after<char>(block), 0, size - sizeof block);
      return &block;
    }
    id += taken;
  }
  head().overflowed = 1;
  return nullptr;
}

}  // namespace pm
