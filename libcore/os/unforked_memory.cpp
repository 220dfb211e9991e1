#include "os/unforked_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace pm {
namespace {

// A pool's lists of chunks are this small, and libstdc++ 12 crashes if mapping one fails.
constexpr std::size_t least_mapped_bytes = 2048;

class UnforkedMemory final : public std::pmr::memory_resource {
  // A pool aligns its chunks to their block size, which can exceed a page.
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes < least_mapped_bytes)
      return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    const std::size_t spare = alignment > static_cast<std::size_t>(::getpagesize()) ? alignment : 0;
    void* pages =
        ::mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(pages, bytes + spare, MADV_DONTFORK);
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(pages) % alignment;
    return static_cast<char*>(pages) + skipped;
  }
  void do_deallocate(void* pages, std::size_t bytes, std::size_t alignment) override {
    if (bytes < least_mapped_bytes)
      return std::pmr::new_delete_resource()->deallocate(pages, bytes, alignment);
    ::munmap(pages, bytes);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

}  // namespace

std::pmr::memory_resource* unforked_memory() {
  static UnforkedMemory memory;
  return &memory;
}

}  // namespace pm
