// Chooses what hwloc reads. Left to itself, hwloc answers a bad file or variable with the real
// machine, so each source is checked here and is then the only one that hwloc is given.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <functional>

#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/library_lock.h"
#include "os/unique_fd.h"
#include "pm/error.h"
#include "process/process.h"
#include "topology/hwloc_import.h"
#include "topology/hwloc_xml.h"
#include "topology/topology.h"

namespace pm {
namespace {

// Any of them may read or change the environment at any time.
bool has_other_threads() { return threads_of(::getpid()).size() > 1; }

// Some of hwloc's settings exist only as variables. Swapping the whole array, unlike setenv,
// gives the old environment back exactly.
class ScopedHwlocVariables {
 public:
  explicit ScopedHwlocVariables(std::vector<std::string> settings)
      : settings_{std::move(settings)}, saved_{environ} {
    // getenv takes the first match.
    for (auto& setting : settings_) entries_.push_back(setting.data());
    for (char** entry = saved_; entry != nullptr && *entry != nullptr; ++entry) {
      if (!names_a_source(*entry)) entries_.push_back(*entry);
    }
    entries_.push_back(nullptr);
    environ = entries_.data();
  }
  ScopedHwlocVariables(const ScopedHwlocVariables&) = delete;
  ScopedHwlocVariables& operator=(const ScopedHwlocVariables&) = delete;
  ~ScopedHwlocVariables() { environ = saved_; }

 private:
  static bool names_a_source(std::string_view entry) {
    return entry.starts_with("HWLOC_FSROOT=") || entry.starts_with("HWLOC_CPUID_PATH=") ||
           entry.starts_with("HWLOC_SYNTHETIC=") || entry.starts_with("HWLOC_XMLFILE=");
  }

  std::vector<std::string> settings_;
  std::vector<char*> entries_;
  char** saved_;
};

// Gives hwloc its input, and returns 0 if it was taken.
using HwlocInput = std::function<int(hwloc_topology_t)>;

// Null if hwloc refuses. `components` are the only ones that may describe the machine. A
// program with other threads does without the `settings`, and its own variables apply.
HwlocTree load_hwloc_tree(const std::string& components, std::vector<std::string> settings = {},
                          const HwlocInput& give_input = {}) {
  settings.push_back(fmt::format("HWLOC_COMPONENTS={},stop", components));
  // The plug-ins take milliseconds to load, and only the one with a full XML parser is of use.
  if (components != "xml") settings.emplace_back("HWLOC_PLUGINS_PATH=/dev/null");
  // A failure is reported once, by the caller.
  settings.emplace_back("HWLOC_HIDE_ERRORS=2");
  std::optional<ScopedHwlocVariables> variables;
  if (!has_other_threads()) variables.emplace(std::move(settings));

  hwloc_topology_t created = nullptr;
  if (hwloc().topology_init(&created) != 0) return nullptr;
  HwlocTree tree{created};
  for (const char* other : {"linux", "x86", "no_os"}) {
    if (!variables && !contains(components, other))
      hwloc().topology_set_components(created, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, other);
  }
  hwloc().topology_set_flags(created, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc().topology_set_icache_types_filter(created, HWLOC_TYPE_FILTER_KEEP_ALL);
  if ((give_input && give_input(created) != 0) || hwloc().topology_load(created) != 0) tree.reset();
  return tree;
}

// hwloc crashes on some damaged XML, so a child tries it first.
bool succeeds_in_a_child(const std::function<bool()>& attempt) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return true;
  const UniqueFd reader{ends[0]};
  UniqueFd writer{ends[1]};
  const pid_t child = ::fork();
  if (child < 0) return true;
  char done = 0;
  if (child == 0) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    if (std::getenv("HWLOC_XML_VERBOSE") == nullptr) ::close(STDERR_FILENO);
    ::_exit(attempt() && ::write(writer.get(), &done, 1) == 1 ? 0 : 1);
  }
  writer.reset();
  // The pipe carries the answer, since an ignored SIGCHLD would discard an exit status.
  const bool succeeded = TEMP_FAILURE_RETRY(::read(reader.get(), &done, 1)) == 1;
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  return succeeded;
}

HwlocTree tree_from_xml(const std::string& path, const std::string& origin) {
  const HwlocXml xml = read_hwloc_xml(path, origin);
  const unsigned hwloc_major = hwloc().get_api_version() >> 16;
  const auto load = [&] {
    return load_hwloc_tree("xml", {}, [&](hwloc_topology_t tree) {
      return hwloc().topology_set_xmlbuffer(tree, xml.text.c_str(),
                                            static_cast<int>(xml.text.size() + 1));
    });
  };
  if (succeeds_in_a_child([&]() noexcept { return load() != nullptr; })) {
    auto tree = load();
    // hwloc silently drops a CPU whose masks disagree with those around it.
    if (tree && objects_of_type(tree.get(), HWLOC_OBJ_PU).size() == xml.cpu_count) return tree;
  }
  if (parse_unsigned(split(xml.version, '.').front()).value_or(0) > hwloc_major) {
    throw Error{
        fmt::format("cannot read {}: its XML version {} is too new for the installed hwloc {}",
                    origin, xml.version, hwloc_major),
        "export it again with: lstopo --export-xml-flags v2 machine.xml"};
  }
  throw Error{fmt::format("cannot read {}: hwloc finds it damaged", origin),
              "export it again with lstopo; HWLOC_XML_VERBOSE=1 may show the fault"};
}

HwlocTree tree_from_synthetic(const std::string& description, const std::string& origin) {
  auto tree = load_hwloc_tree("synthetic", {}, [&](hwloc_topology_t empty) {
    return hwloc().topology_set_synthetic(empty, description.c_str());
  });
  if (tree) return tree;
  throw Error{fmt::format("cannot use {}: hwloc does not understand it", origin),
              "write it like 'package:2 l3:1 core:8 pu:2', or unset it"};
}

// Only a variable gives hwloc another root. Where that cannot be set, a child sets it.
HwlocTree tree_from_files(const Sysroot& root, const std::string& origin) {
  const auto load = [&] { return load_hwloc_tree("linux", {"HWLOC_FSROOT=" + root.folder()}); };
  if (!has_other_threads()) return load();
  const UniqueFd xml{::memfd_create("pm-topology", MFD_CLOEXEC)};
  const std::string path = fmt::format("/proc/self/fd/{}", xml.get());
  const bool exported = succeeds_in_a_child([&]() noexcept {
    const HwlocTree tree = load();
    return tree && hwloc().topology_export_xml(tree.get(), path.c_str(), 0) == 0;
  });
  return exported ? tree_from_xml(path, origin) : nullptr;
}

Topology topology_from_files(const Sysroot& root, const std::string& origin) {
  const bool has_cpus = root.exists("/sys/devices/system/cpu") || root.exists("/sys/bus/cpu");
  const auto tree = has_cpus ? tree_from_files(root, origin) : nullptr;
  if (tree) return import_topology(tree.get(), root, origin);
  throw Error{fmt::format("cannot use {}: it has no sys/devices/system/cpu/cpu*/topology", origin),
              "point it at a copy of a machine's /sys and /proc, or unset it"};
}

Topology topology_from_cpuid_dump(const std::string& folder, const std::string& origin) {
  const auto summary = read_file(folder + "/hwloc-cpuid-info").value_or("");
  // hwloc wants exactly pu0 to puN, and otherwise asks the real CPU.
  std::size_t dumps = 0;
  for (const auto& name : list_folder(folder)) dumps += name.starts_with("pu") ? 1 : 0;
  bool whole = summary.starts_with("Architecture: x86") && dumps > 0;
  for (std::size_t i = 0; i < dumps; ++i) {
    whole = whole && path_exists(fmt::format("{}/pu{}", folder, i));
  }
  const auto tree = whole ? load_hwloc_tree("x86", {"HWLOC_CPUID_PATH=" + folder}) : nullptr;
  if (tree) return import_topology(tree.get(), std::nullopt, origin);
  throw Error{fmt::format("cannot use {}: it is no CPUID dump that hwloc can read", origin),
              "make one with hwloc-gather-cpuid, or unset it"};
}

Topology topology_of_this_machine() {
  // sysfs has all that is needed. The x86 component would visit every CPU to ask it again, and is
  // only for sandboxes without sysfs.
  auto tree = load_hwloc_tree("linux");
  if (!tree) tree = load_hwloc_tree("x86,no_os");
  if (tree) return import_topology(tree.get(), Sysroot{}, "");
  throw Error{"cannot read this machine's layout: hwloc finds no CPU", "mount sysfs on /sys"};
}

// HWLOC_THISSYSTEM=1 says that the description is of this very machine, so its /sys applies too.
Topology topology_from_variable(const HwlocTree& tree, const std::string& origin) {
  const bool is_this_machine = parse_signed(environment_text("HWLOC_THISSYSTEM")).value_or(0) != 0;
  return import_topology(tree.get(), is_this_machine ? std::optional{Sysroot{}} : std::nullopt,
                         origin);
}

}  // namespace

Topology load_topology(const Sysroot& root) {
  if (!root.folder().empty()) return topology_from_files(root, "PM_SYSROOT=" + root.folder());
  if (const auto folder = environment_text("HWLOC_FSROOT"); !folder.empty()) {
    return folder == "/" ? topology_of_this_machine()
                         : topology_from_files(Sysroot{folder}, "HWLOC_FSROOT=" + folder);
  }
  if (const auto folder = environment_text("HWLOC_CPUID_PATH"); !folder.empty()) {
    return topology_from_cpuid_dump(folder, "HWLOC_CPUID_PATH=" + folder);
  }
  if (const auto description = environment_text("HWLOC_SYNTHETIC"); !description.empty()) {
    const auto origin = fmt::format("HWLOC_SYNTHETIC='{}'", description);
    return topology_from_variable(tree_from_synthetic(description, origin), origin);
  }
  if (const auto path = environment_text("HWLOC_XMLFILE"); !path.empty()) {
    const auto origin = "HWLOC_XMLFILE=" + path;
    return topology_from_variable(tree_from_xml(path, origin), origin);
  }
  return topology_of_this_machine();
}

Topology load_topology_xml(const std::string& path) {
  const LibraryLock lock;
  const std::string origin = path == "-" ? "standard input" : path;
  return import_topology(tree_from_xml(path, origin).get(), std::nullopt, origin);
}

}  // namespace pm
