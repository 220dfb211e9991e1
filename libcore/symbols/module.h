// Something that holds code and can name it: an ELF file, a JIT compiler's output, or the kernel.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace pm {

inline constexpr const char* kernel_library = "[kernel]";

// A function and a place in it. What is not known is empty or zero.
struct SourceFrame {
  std::string function;
  // Where the function is defined, and where the line is. They differ after an #include in a body.
  std::string function_file;
  std::string file;
  unsigned line = 0;
};
// The function that holds an address, and then each that is inlined there.
using SourceFrames = std::vector<SourceFrame>;

class Module : public std::enable_shared_from_this<Module> {
 public:
  virtual ~Module() = default;

  // As a report shows it.
  [[nodiscard]] virtual std::string library() const = 0;
  // At least one frame for each address. They ascend, so that one pass over a table names them all.
  virtual std::vector<SourceFrames> describe(std::span<const std::uint64_t> addresses) = 0;
  // In Unix time. A source file that is newer no longer matches the code's line numbers.
  [[nodiscard]] virtual std::int64_t built_s() const { return 0; }
};

// An address in a module's own terms, which are the same in every process that maps it.
struct CodeAddress {
  Module* module = nullptr;
  std::uint64_t address = 0;

  bool operator==(const CodeAddress&) const = default;
};

}  // namespace pm
