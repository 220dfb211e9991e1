// A perf_event ring buffer, read record by record.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>

#include "os/mapping.h"

namespace pm {

class Ring {
 public:
  // Takes a record's type, and its bytes after the header.
  using Handler = std::function<void(std::uint32_t, std::string_view)>;

  Ring() = default;
  // `data_pages` is a power of two. Empty if the limit on locked memory forbids it.
  Ring(int fd, std::size_t data_pages);

  explicit operator bool() const { return static_cast<bool>(mapping_); }

  void drain(const Handler& handle);
  // Whether the kernel may have dropped records.
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  Mapping mapping_;
  bool overflowed_ = false;
};

std::size_t page_bytes();

// The value at a byte offset of a record, or zero past its end.
template <typename Field>
Field field_at(std::string_view record, std::size_t offset) {
  Field value{};
  if (offset <= record.size() && sizeof value <= record.size() - offset) {
    std::memcpy(&value, record.data() + offset, sizeof value);
  }
  return value;
}

}  // namespace pm
