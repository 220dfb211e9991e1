#include "sources/perf/hypervisor.h"

#include <algorithm>

#include "base/text.h"
#include "topology/cpu_identity.h"

namespace pm {

std::optional<std::string> find_hypervisor(const Sysroot& root) {
  if (auto type = root.read("/sys/hypervisor/type"); type && !type->empty()) return type;
  const std::string vendor = root.read("/sys/class/dmi/id/sys_vendor").value_or("");
  const std::string board = root.read("/sys/firmware/devicetree/base/compatible").value_or("");
  if (vendor == "QEMU" || contains(board, "dummy-virt")) return "QEMU";
  const std::string clocks =
      root.read("/sys/devices/system/clocksource/clocksource0/available_clocksource").value_or("");
  if (std::ranges::count(identify_cpu_by_cpuinfo(root).features, "hypervisor") > 0)
    return contains(clocks, "kvm") ? "KVM" : vendor;

  // Arm has no such flag. Amazon gives its bare-metal machines the same vendor as its guests.
  const std::string product = root.read("/sys/class/dmi/id/product_name").value_or("");
  const bool cloud_guest = (vendor == "Amazon EC2" && !contains(product, "metal")) ||
                           product == "Google Compute Engine" || product == "Virtual Machine";
  return cloud_guest ? std::optional{vendor} : std::nullopt;
}

}  // namespace pm
