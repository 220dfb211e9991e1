// Memory that other processes can attach by its number, and that goes with the last of them.
#pragma once

#include <cstddef>
#include <span>

namespace pm {

// It is System V's kind: that takes no descriptor and no name in a file system, cannot be shrunk
// under a reader, and is reached from other mount and PID namespaces.
class SharedMemory {
 public:
  SharedMemory() = default;
  // Both are empty on failure. Pages take memory only once they are touched.
  static SharedMemory create(std::size_t size_bytes);
  static SharedMemory attach(int id);

  SharedMemory(SharedMemory&& other) noexcept;
  SharedMemory& operator=(SharedMemory&& other) noexcept;
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // Whether no other process has attached it so far.
  [[nodiscard]] bool is_unshared() const;
  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  explicit operator bool() const { return !bytes_.empty(); }

 private:
  SharedMemory(int id, std::size_t size_bytes);

  int id_ = -1;
  std::span<std::byte> bytes_;
};

}  // namespace pm
