// Calls Level Zero's loader, and reads a device's metric groups.
#pragma once

#include "os/shared_library.h"
#include "sources/gpu/backend.h"
#include "sources/gpu/intel/level_zero_api.h"

namespace pm {

inline constexpr const char* level_zero_paranoid_remedy =
    "sudo sysctl dev.i915.perf_stream_paranoid=0, or dev.xe.observation_paranoid=0 on xe";

class LevelZero {
 public:
  LevelZero();

  // The arguments' types must be exactly the function's.
  template <typename... Arguments>
  ze::Status attempt(const char* name, Arguments... arguments) const {
    return library_.function<ze::Status(Arguments...)>(name)(arguments...);
  }

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(attempt(name, arguments...), name);
  }

  // For a function that first gives a count, and then that many handles.
  template <typename... Owner>
  std::vector<void*> handles(const char* name, Owner... owner) const {
    std::uint32_t count = 0;
    call(name, owner..., &count, static_cast<void**>(nullptr));
    std::vector<void*> all(count);
    if (count > 0) call(name, owner..., &count, all.data());
    all.resize(count);
    return all;
  }

  // Throws an Error unless it is success. `remedy` is for a status that does not name its cause.
  static void check(ze::Status status, const char* function, const char* remedy = "");

 private:
  SharedLibrary library_;
};

struct LevelZeroGroup {
  // Its metrics are in the order of a report's values.
  GpuGroup group;
  void* handle = nullptr;
  std::uint32_t domain = 0;
};

struct LevelZeroDevice {
  void* driver = nullptr;
  void* handle = nullptr;
  std::vector<LevelZeroGroup> groups;
};

std::string level_zero_text(const ze::Text& text);
std::vector<LevelZeroGroup> level_zero_groups(const LevelZero& library, void* device);

// Streams one group from each domain, and refuses the tallies of the others.
void open_level_zero_streams(const LevelZero& library, const LevelZeroDevice& device,
                             const GpuTallies& tallies, GpuProbes& probes);

}  // namespace pm
