#include "os/cgroup.h"

#include <algorithm>

#include "base/text.h"
#include "os/files.h"
#include "pm/error.h"

namespace pm {

Cgroup find_cgroup(const std::string& name, const Sysroot& root) {
  std::string unified;
  std::string perf;
  const std::string mounts = root.read("/proc/mounts").value_or("");
  for (const auto line : split(mounts, '\n')) {
    const auto fields = words(line);
    if (fields.size() < 4) continue;
    if (fields[2] == "cgroup2" && unified.empty()) unified = fields[1];
    if (fields[2] == "cgroup" && contains(fields[3], "perf_event")) perf = fields[1];
  }
  if (perf.empty()) perf = unified;
  if (perf.empty()) {
    throw UsageError{fmt::format("cannot find cgroup '{}': no cgroup file system is mounted", name),
                     "sudo mount -t cgroup2 none /sys/fs/cgroup"};
  }

  std::string inside{trim(name)};
  for (const auto& mount : {perf, unified}) {
    if (!mount.empty() && (inside + "/").starts_with(mount + "/")) {
      inside = "/" + inside.substr(mount.size());
      break;
    }
  }
  const auto folder_under = [&](const std::string& mount) {
    const std::string folder = mount + "/" + inside;
    const bool found = !mount.empty() && !inside.empty() && root.exists(folder + "/cgroup.procs");
    return found ? root.path(folder) : "";
  };
  Cgroup cgroup{name, folder_under(perf), folder_under(unified)};
  if (cgroup.perf_folder.empty() && cgroup.unified_folder.empty()) {
    throw UsageError{fmt::format("there is no cgroup '{}' under {}", name, perf),
                     "/proc/PID/cgroup shows the cgroup of a process"};
  }
  cgroup.is_root = perf == unified ? !path_exists(cgroup.perf_folder + "/cgroup.type")
                                   : path_exists(cgroup.perf_folder + "/release_agent");
  return cgroup;
}

}  // namespace pm
