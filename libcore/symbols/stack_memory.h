// The stack that is being unwound: a copy of it, and perhaps the live process for what lies beyond.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pm {

// Reads up to the first page that is not mapped. Nothing if the process is gone, or closed to us.
std::string_view read_process_memory(pid_t process, std::uint64_t address, std::size_t size_bytes,
                                     std::string& buffer);

class StackMemory {
 public:
  // `copy` starts at the address `start`, and must outlive this. With a `process` of zero, nothing
  // else can be read.
  StackMemory(std::uint64_t start, std::string_view copy, pid_t process = 0)
      : start_{start}, copy_{copy}, process_{process} {}

  std::optional<std::uint64_t> word(std::uint64_t address);

 private:
  std::uint64_t start_;
  std::string_view copy_;
  pid_t process_;
  std::uint64_t block_start_ = 0;
  std::string_view block_;
  std::string buffer_;
};

}  // namespace pm
