// The names of the kernel's functions, from /proc/kallsyms.
#pragma once

#include "symbols/module.h"

namespace pm {

// All of the kernel is one function of the library's name, where it hides its addresses.
class KernelSymbols final : public Module {
 public:
  [[nodiscard]] std::string library() const override { return kernel_library; }
  std::vector<SourceFrames> describe(std::span<const std::uint64_t> addresses) override;
};

// "write" for the kernel's __x64_sys_write. Empty for a function that is no system call.
std::string_view syscall_of_kernel_function(std::string_view function);

}  // namespace pm
