// A named stretch of a thread's work, which pm-stat reports on.
#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace pm {

// From its construction to the end of its scope, in one thread. While nothing measures, it does
// nothing. It never throws: pm-stat's report names any misuse.
class Region {
 public:
  [[nodiscard]] explicit Region(std::string_view name) noexcept : begun_{begin(name)} {}
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    if (begun_ != nullptr) end(begun_);
  }

 private:
  friend class ProcessRegion;
  Region() = default;

  static const void* begin(std::string_view name) noexcept;
  static const void* begin_process(std::string_view name) noexcept;
  static void end(const void* begun) noexcept;

  const void* begun_ = nullptr;
};

// A region that counts all threads of the process, as around a parallel loop.
class ProcessRegion {
 public:
  [[nodiscard]] explicit ProcessRegion(std::string_view name) noexcept {
    region_.begun_ = Region::begin_process(name);
  }

 private:
  Region region_;
};

}  // namespace pm
#pragma GCC visibility pop
