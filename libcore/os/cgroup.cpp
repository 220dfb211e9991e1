#include "os/cgroup.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <set>

#include "base/text.h"
#include "os/files.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr std::array cgroup_folders{&Cgroup::unified_folder, &Cgroup::perf_folder,
                                    &Cgroup::cpu_folder, &Cgroup::memory_folder,
                                    &Cgroup::cpuacct_folder};

struct Hierarchy {
  // Empty for version 2.
  std::string controller;
  std::string mount;
};

bool lists_controller(std::string_view list, std::string_view controller) {
  return std::ranges::count(split(list, ','), controller) > 0;
}

// A controller that no version 1 hierarchy has belongs to version 2.
struct Hierarchies {
  explicit Hierarchies(const Sysroot& root) {
    const std::array controllers{&perf, &cpu, &memory, &cpuacct};
    const std::string mounts = root.read("/proc/mounts").value_or("");
    for (const auto line : split(mounts, '\n')) {
      const auto fields = words(line);
      if (fields.size() < 4) continue;
      if (fields[2] == "cgroup2" && unified.mount.empty()) unified.mount = fields[1];
      for (Hierarchy* each : controllers) {
        if (fields[2] == "cgroup" && lists_controller(fields[3], each->controller))
          each->mount = fields[1];
      }
    }
    for (Hierarchy* each : controllers) {
      if (each->mount.empty()) *each = unified;
    }
  }

  template <typename FolderIn>
  [[nodiscard]] Cgroup cgroup(const std::string& name, FolderIn folder_in) const {
    return {.name = name,
            .perf_folder = folder_in(perf),
            .unified_folder = folder_in(unified),
            .cpu_folder = folder_in(cpu),
            .memory_folder = folder_in(memory),
            .cpuacct_folder = folder_in(cpuacct)};
  }

  Hierarchy unified;
  Hierarchy perf{"perf_event"};
  Hierarchy cpu{"cpu"};
  Hierarchy memory{"memory"};
  Hierarchy cpuacct{"cpuacct"};
};

std::string folder_under(const std::string& mount, std::string_view inside, const Sysroot& root) {
  const std::string folder =
      fmt::format("{}{}{}", mount, inside.starts_with('/') ? "" : "/", inside);
  const bool found = !mount.empty() && !inside.empty() && root.exists(folder + "/cgroup.procs");
  return found ? root.path(folder) : "";
}

std::vector<pid_t> processes_under(const std::string& top) {
  std::vector<pid_t> pids;
  std::vector folders{top};
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const std::string& name : list_folder(folder, Entries::folders))
      folders.push_back(fmt::format("{}/{}", folder, name));
    const std::string path = folder + "/cgroup.procs";
    const auto text = read_file(path);
    if (!text && errno == EACCES && folder == top)
      throw Error{fmt::format("cannot read {}: {}", path, error_text(errno)),
                  "run it as the cgroup's owner"};
    if (!text) require_true_absence(path);
    for (const std::string_view word : words(text ? std::string_view{*text} : "")) {
      // A process of another PID namespace is listed as 0.
      if (const auto pid = parse_unsigned(word); pid > 0U) pids.push_back(static_cast<pid_t>(*pid));
    }
  }
  return pids;
}

// In version 1, each hierarchy can have a cgroup of that name. One that is empty while another has
// processes is a different one, whose zeros must not pass for their accounts.
void drop_namesakes(Cgroup& cgroup) {
  std::map<std::string, bool> is_populated;
  for (const auto folder : cgroup_folders) is_populated[cgroup.*folder];
  is_populated.erase("");
  if (is_populated.size() < 2) return;
  bool any = false;
  for (auto& [folder, populated] : is_populated) {
    populated = !processes_under(folder).empty();
    any = any || populated;
  }
  for (const auto folder : cgroup_folders) {
    if (any && !is_populated[cgroup.*folder]) (cgroup.*folder).clear();
  }
}

// cpuacct's time replaces that of the listed processes, so it must be seen to hold most of them.
bool cpuacct_has_same_processes(const Cgroup& cgroup) {
  const auto listed =
      std::ranges::find_if(cgroup_folders, [&](auto folder) { return !(cgroup.*folder).empty(); });
  if (cgroup.cpuacct_folder.empty() || cgroup.**listed == cgroup.cpuacct_folder) return true;
  const std::vector<pid_t> own = processes_under(cgroup.cpuacct_folder);
  std::set<pid_t> all{own.begin(), own.end()};
  std::size_t common = 0;
  for (const pid_t pid : processes_in_cgroup(cgroup)) common += all.insert(pid).second ? 0 : 1;
  return 2 * common > all.size();
}

}  // namespace

Cgroup find_cgroup(const std::string& name, const Sysroot& root) {
  const Hierarchies all{root};
  if (all.perf.mount.empty()) {
    throw UsageError{fmt::format("cannot find cgroup '{}': no cgroup file system is mounted", name),
                     "sudo mount -t cgroup2 none /sys/fs/cgroup"};
  }

  std::string inside{trim(name)};
  for (const auto& mount :
       {all.perf.mount, all.cpu.mount, all.memory.mount, all.cpuacct.mount, all.unified.mount}) {
    if (!mount.empty() && (inside + "/").starts_with(mount + "/")) {
      inside = "/" + inside.substr(mount.size());
      break;
    }
  }
  Cgroup cgroup = all.cgroup(name, [&](const Hierarchy& hierarchy) {
    return folder_under(hierarchy.mount, inside, root);
  });
  if (std::ranges::all_of(cgroup_folders, [&](auto folder) { return (cgroup.*folder).empty(); })) {
    throw UsageError{fmt::format("there is no cgroup '{}' under {}", name, all.perf.mount),
                     "/proc/PID/cgroup shows the cgroup of a process"};
  }
  drop_namesakes(cgroup);
  if (!cpuacct_has_same_processes(cgroup)) cgroup.cpuacct_folder.clear();
  cgroup.is_root =
      !cgroup.perf_folder.empty() &&
      (all.perf.controller.empty() ? !path_exists(cgroup.perf_folder + "/cgroup.type")
                                   : path_exists(cgroup.perf_folder + "/release_agent"));
  return cgroup;
}

Cgroup cgroup_of(pid_t pid, const Sysroot& root) {
  const std::string lines =
      root.read(pid == 0 ? "/proc/self/cgroup" : fmt::format("/proc/{}/cgroup", pid)).value_or("");
  return Hierarchies{root}.cgroup("", [&](const Hierarchy& hierarchy) -> std::string {
    // Each line reads "number:controllers:path".
    for (const std::string_view line : split(lines, '\n')) {
      const auto fields = split(line, ':');
      if (fields.size() < 3 || !lists_controller(fields[1], hierarchy.controller)) continue;
      const std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
      std::string folder = folder_under(hierarchy.mount, path, root);
      if (!folder.empty()) return folder;
      // A container can have its own cgroup mounted as the top, while the path is the host's. But
      // the process may also be outside the container.
      const std::string top = folder_under(hierarchy.mount, "/", root);
      return top.empty() || pid == 0 || std::ranges::count(processes_under(top), pid) > 0 ? top
                                                                                          : "";
    }
    return "";
  });
}

std::vector<pid_t> processes_in_cgroup(const Cgroup& cgroup) {
  for (const auto folder : cgroup_folders) {
    if (!(cgroup.*folder).empty()) return processes_under(cgroup.*folder);
  }
  return {};
}

}  // namespace pm
