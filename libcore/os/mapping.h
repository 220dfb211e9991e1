// The owner of a shared memory mapping.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

namespace pm {

class Mapping {
 public:
  Mapping() = default;
  // Maps `fd`, or zeroed memory that forked children share if it is -1. Empty on failure.
  Mapping(int fd, std::size_t size_bytes)
      : data_{::mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0)},
        size_bytes_{data_ == MAP_FAILED ? 0 : size_bytes} {}
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_bytes_, other.size_bytes_);
    return *this;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (size_bytes_ > 0) ::munmap(data_, size_bytes_);
  }

  [[nodiscard]] void* data() const { return data_; }
  explicit operator bool() const { return size_bytes_ > 0; }

 private:
  void* data_ = nullptr;
  std::size_t size_bytes_ = 0;
};

}  // namespace pm
