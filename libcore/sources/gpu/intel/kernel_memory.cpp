// An Intel GPU's memory, through the driver's query for its regions.
#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "os/unique_fd.h"
#include "sources/gpu/drm/cards.h"
#include "sources/gpu/intel/kernel_api.h"
#include "sources/gpu/intel/kernel_gauges.h"

namespace pm {
namespace {

using IntelRegions = std::vector<intel_drm::MemoryRegion>;

[[noreturn]] void refuse_intel_query(int error) {
  const std::string cause = "the driver does not list the GPU's memory: " + error_text(error);
  if (error == EINVAL || error == ENOTTY) throw GpuLacks{cause, "i915 does since Linux 5.14"};
  throw Error{cause, "see dmesg"};
}

IntelRegions listed_intel_regions(const auto& answer) {
  const auto* first = answer.regions.data();
  return {first, first + std::min<std::size_t>(answer.count, answer.regions.size())};
}

IntelRegions i915_regions(int fd) {
  intel_drm::I915Regions answer{};
  intel_drm::I915QueryItem item{.data = reinterpret_cast<std::uintptr_t>(&answer)};
  intel_drm::I915Query query{.items = reinterpret_cast<std::uintptr_t>(&item)};
  if (::ioctl(fd, intel_drm::i915_query, &query) != 0) refuse_intel_query(errno);
  if (item.length < 0) refuse_intel_query(-item.length);
  IntelRegions regions = listed_intel_regions(answer);
  for (intel_drm::MemoryRegion& region : regions) region.amount = region.size - region.amount;
  return regions;
}

IntelRegions xe_regions(int fd) {
  intel_drm::XeRegions answer{};
  intel_drm::XeQuery query{.data = reinterpret_cast<std::uintptr_t>(&answer)};
  for (int call = 0; call < 2; ++call) {
    if (query.size > sizeof answer) refuse_intel_query(E2BIG);
    if (::ioctl(fd, intel_drm::xe_query, &query) != 0) refuse_intel_query(errno);
  }
  return listed_intel_regions(answer);
}

// It is opened for each reading, since a program that pm runs inside may close any descriptor.
UniqueFd open_render_node(const Sysroot& root, const GpuDevice& card) {
  if (!root.exists(card.drm_card)) throw Error{"the GPU has disappeared", "see dmesg"};
  for (const std::string& name : root.list(card.drm_card + "/device/drm")) {
    if (!name.starts_with("renderD")) continue;
    UniqueFd fd{::open(root.path("/dev/dri/" + name).c_str(), O_RDONLY | O_CLOEXEC)};
    if (fd) return fd;
    throw GpuLacks{fmt::format("cannot open /dev/dri/{}: {}", name, error_text(errno)),
                   "join the group render, or pass the device into the container"};
  }
  throw GpuLacks{"the device has no render node"};
}

long double intel_memory_bytes(const Sysroot& root, const GpuDevice& card, bool used) {
  if (is_integrated_intel_card(card))
    throw GpuLacks{"an integrated GPU has no memory of its own", "use gpu::command.memory"};
  const UniqueFd fd = open_render_node(root, card);
  long double bytes = 0;
  bool any = false;
  for (const auto& region : card.driver == "xe" ? xe_regions(fd.get()) : i915_regions(fd.get())) {
    if (region.memory_class != intel_drm::device_memory) continue;
    bytes += used ? region.amount : region.size;
    any = true;
  }
  if (!any) throw GpuLacks{"the GPU has no memory of its own", "use gpu::command.memory"};
  // The driver's own objects always take some, so a zero only means that it does not tell.
  if (bytes == 0) {
    throw GpuLacks{"the driver tells only users with special permission how much memory is used",
                   "run with sudo or CAP_PERFMON, or use gpu::command.memory"};
  }
  return bytes;
}

}  // namespace

GpuGauge intel_memory_gauge(const Sysroot& root, const GpuDevice& card, bool used) {
  return {[=] { return intel_memory_bytes(root, card, used); }};
}

}  // namespace pm
