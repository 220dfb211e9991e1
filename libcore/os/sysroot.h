// The root under which /sys and /proc describe the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pm {

// Paths given to it are absolute, as on a real machine: "/proc/cpuinfo". What is missing or
// forbidden gives nothing, and a failure to find out throws Error.
class Sysroot {
 public:
  Sysroot() = default;
  explicit Sysroot(std::string folder) : folder_{std::move(folder)} {}
  // PM_SYSROOT, or the real root. Throws if the variable names no folder.
  static Sysroot from_environment();

  // Empty for the real root.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string path(std::string_view absolute) const;

  [[nodiscard]] bool exists(std::string_view absolute) const;
  // Without surrounding white space.
  [[nodiscard]] std::optional<std::string> read(std::string_view absolute) const;
  [[nodiscard]] std::optional<std::int64_t> read_integer(std::string_view absolute) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view absolute) const;

 private:
  std::string folder_;
};

}  // namespace pm
