#include "sources/perf/doctor.h"

#include <algorithm>

#include "base/text.h"
#include "perf_event/diagnosis.h"
#include "sources/perf/hypervisor.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/names/libpfm.h"
#include "sources/perf/names/tracefs.h"

namespace pm {
namespace {

Finding check_pmu(PmuCatalog& pmus, const Permissions& permissions) {
  std::vector<std::string> names;
  for (const Pmu* pmu : pmus.cores()) names.push_back(pmu->name);
  const Encoding cycles = perf_detail(*resolve_generic("cycles", pmus)).encodings[0];
  EventSpec spec{in_user_space(cycles.attr)};
  spec.attr.disabled = 1;
  const OpenResult opened = open_event(spec);
  if (opened.fd && !names.empty())
    return {"pmu", false, join(names, ", ") + ": cycles can be counted"};
  const Problem problem =
      names.empty() ? no_hardware_pmu() : diagnose(opened.failure, cycles, permissions);
  return {"pmu", true, names.empty() ? problem.cause : join(names, ", ") + ", but " + problem.cause,
          problem.remedy};
}

Finding check_hypervisor(PmuCatalog& pmus) {
  const auto name = find_hypervisor(pmus.root());
  if (!name) return {"hypervisor", false, "none found"};
  const std::string detail =
      name->empty() ? "a virtual machine" : fmt::format("a virtual machine ({})", *name);
  if (!pmus.cores().empty()) return {"hypervisor", false, detail + ", with a virtual PMU"};
  return {"hypervisor", true, detail + ", which hides the PMU",
          "on the host: virt-xml VM --edit --cpu host-passthrough --features pmu.state=on"};
}

Finding check_paranoid(const Permissions& permissions) {
  if (permissions.syscall == SyscallState::missing ||
      permissions.syscall == SyscallState::refused) {
    const Problem problem = blocked_syscall(permissions.syscall);
    return {"paranoid", true, "no level helps: " + problem.cause, problem.remedy};
  }
  if (!permissions.paranoid)
    return {"paranoid", false, "there is no kernel.perf_event_paranoid to read"};
  const std::int64_t level = *permissions.paranoid;
  const char* allows = level > 2    ? "nothing, on Debian's and Ubuntu's kernels"
                       : level == 2 ? "their own processes, in user space only"
                       : level == 1 ? "their own processes, but no whole CPUs"
                                    : "everything";
  const std::string detail =
      fmt::format("kernel.perf_event_paranoid is {}: ordinary users may count {}", level, allows);
  if (permissions.privileged || level <= 0) return {"paranoid", false, detail};
  return {"paranoid", true, detail,
          level > 1 ? "sudo sysctl kernel.perf_event_paranoid=1   # 0 also allows -a, -C and -G"
                    : "sudo sysctl kernel.perf_event_paranoid=0"};
}

Finding check_capabilities(const Permissions& permissions) {
  if (permissions.privileged)
    return {"capabilities", false,
            "CAP_PERFMON or CAP_SYS_ADMIN, so the paranoid level does not apply"};
  if (permissions.paranoid.value_or(0) <= 0)
    return {"capabilities", false, "no CAP_PERFMON, and none is needed"};
  return {"capabilities", true, "no CAP_PERFMON, so the paranoid level applies",
          "sudo setcap cap_perfmon=ep \"$(command -v pm-stat)\"   # for all who can run it"};
}

Finding check_seccomp(const Permissions& permissions) {
  if (permissions.syscall == SyscallState::filtered) {
    return {"seccomp", true, blocked_syscall(permissions.syscall).cause,
            "docker run --cap-add PERFMON ..."};
  }
  return {"seccomp", false,
          permissions.under_seccomp ? "a filter, which allows perf_event_open" : "no filter"};
}

Finding check_tracefs(const Sysroot& root) {
  const Tracefs tracefs{root};
  const auto names = tracefs.find("sched", "*");
  const auto problem = names.empty() ? tracefs.problem() : tracefs.resolve(names[0]).problem;
  if (problem)
    return {"tracefs", true, problem->cause + ", so tracepoints cannot be named", problem->remedy};
  return {"tracefs", false,
          tracefs.mounted_privately() ? "not mounted, but pm can mount it privately" : "readable"};
}

Finding check_watchdog(PmuCatalog& pmus) {
  const bool on = pmus.root().read_integer("/proc/sys/kernel/nmi_watchdog").value_or(0) != 0;
  if (!on) return {"nmi-watchdog", false, "off"};
  return {"nmi-watchdog", true,
          "on: it holds a hardware counter, so a group that needs them all never runs",
          "sudo sysctl kernel.nmi_watchdog=0"};
}

Finding check_user_reads(PmuCatalog& pmus) {
  const std::string name = "user-space-reads";
  const auto cores = pmus.cores();
  if (cores.empty()) return {name, false, "no hardware counters to read"};
  const auto rdpmc = pmus.read(*cores[0], "rdpmc");
  const auto setting = rdpmc ? rdpmc : pmus.root().read("/proc/sys/kernel/perf_user_access");
  if (!setting) return {name, false, "this kernel does not offer them"};
  if (*setting != "0")
    return {name, false, "allowed: a thread can read its counters without a system call"};
  return {name, true, "off: each read of a counter takes a system call",
          rdpmc ? fmt::format("echo 1 | sudo tee /sys/bus/event_source/devices/{}/rdpmc",
                              cores[0]->name)
                : "sudo sysctl kernel.perf_user_access=1"};
}

Finding check_libpfm(Machine& machine) {
  const auto names = native_core_names(machine);
  if (!names.empty()) return {"libpfm4", false, "knows this CPU as " + join(names, ", ")};
  return {
      "libpfm4", true,
      "does not know this CPU, so most native event names are missing; groups and raw codes work",
      "export PM_EVENTS_PATH=LINUX_SOURCE/tools/perf/pmu-events/arch"};
}

Finding check_cpu_file(Machine& machine) {
  const std::string& name = machine.cpu().microarchitecture;
  if (!name.empty()) return {"groups", false, "use the definitions for " + name};
  return {"groups", true,
          "pm has no file for this CPU, so groups have only the events that the kernel names",
          "add one to groups/cpus, as docs/reference/cpus.md describes"};
}

}  // namespace

std::vector<Finding> examine_machine(Machine& machine) {
  const Sysroot& root = machine.root();
  PmuCatalog& pmus = machine.pmus();
  const Permissions permissions = read_permissions(root);
  return {check_pmu(pmus, permissions), check_hypervisor(pmus),
          check_paranoid(permissions),  check_capabilities(permissions),
          check_seccomp(permissions),   check_tracefs(root),
          check_watchdog(pmus),         check_user_reads(pmus),
          check_libpfm(machine),        check_cpu_file(machine)};
}

}  // namespace pm
