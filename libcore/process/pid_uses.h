// Tells apart the processes that have had the same id, as in a long build.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pm {

// Its size is bounded by the kernel's highest id, however many processes come.
class PidUses {
 public:
  // Gives how many had the id before.
  unsigned add(pid_t pid) {
    const auto index = static_cast<std::size_t>(pid);
    pages_.resize(std::max(pages_.size(), index / page_size + 1));
    auto& page = pages_[index / page_size];
    page.resize(page_size);
    return page[index % page_size]++;
  }

 private:
  static constexpr std::size_t page_size = 4096;
  std::vector<std::vector<std::uint16_t>> pages_;
};

}  // namespace pm
