#include "profile/sampling/syscalls.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace pm {

std::string syscall_name(long number) {
  using Entry = std::pair<long, const char*>;
  // The build takes the names from <sys/syscall.h>.
  static constexpr auto names = std::to_array<Entry>({
#include "syscall_names.inc"
  });
  const auto found = std::ranges::find(names, number, &Entry::first);
  return found == names.end() ? fmt::format("syscall {}", number) : found->second;
}

std::string syscall_entered_at(const UnwoundFrame& entry, const Registers& registers) {
  const Binary* binary = entry.mapping == nullptr ? nullptr : entry.mapping->binary.get();
  const auto code_before = [&](std::size_t size_bytes) {
    return binary == nullptr ? "" : binary->read_code(entry.code.address - size_bytes, size_bytes);
  };
#if defined(__x86_64__)
  // The syscall instruction leaves its return address in rcx. The kernel has overwritten the
  // number, but most callers set it in the instruction before: xor %eax,%eax or mov $NUMBER,%eax.
  constexpr unsigned rcx = 2;
  if (registers.get(rcx) != registers.pc()) return {};
  const std::string code = code_before(7);
  if (code.ends_with("\x31\xc0\x0f\x05")) return syscall_name(0);
  std::int32_t number = -1;
  if (code.starts_with('\xb8')) std::memcpy(&number, &code[1], sizeof number);
  return number >= 0 && number < 4096 ? syscall_name(number) : "[unknown system call]";
#else
  constexpr unsigned x8 = 8;
  const bool follows_svc = code_before(4) == std::string_view{"\x01\0\0\xd4", 4};
  return follows_svc ? syscall_name(static_cast<long>(registers.get(x8).value_or(0))) : "";
#endif
}

}  // namespace pm
