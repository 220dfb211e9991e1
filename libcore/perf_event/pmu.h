// The machine's performance monitoring units, as sysfs describes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/cpu_list.h"

namespace pm {

enum class PmuRole {
  // The counters of a CPU core. A hybrid CPU has one such PMU per kind of core.
  core,
  // Shared by many CPUs, and unable to follow a task.
  uncore,
  // Done by the kernel, with no counters to run out of.
  software,
};

struct Pmu {
  std::string name;
  std::uint32_t type = 0;
  PmuRole role = PmuRole::software;
  // Core: the CPUs that have it, or none if all do. Uncore: the CPUs to open it on.
  CpuList cpus;
};

// Reads each part of sysfs when it is first needed. The Pmus that it hands out live as long as it.
class PmuCatalog {
 public:
  // By path, such as "cpu/format/umask".
  using Files = std::map<std::string, std::string>;

  // Files, if given, stand for the root's.
  explicit PmuCatalog(Sysroot root, Files files = {})
      : root_{std::move(root)}, files_{std::move(files)} {}

  [[nodiscard]] const Sysroot& root() const { return root_; }
  const std::vector<std::string>& names();
  std::vector<const Pmu*> all();
  std::vector<const Pmu*> cores();
  // The core PMU that has this CPU, or had it when it was loaded. Null if none does.
  const Pmu* core_of(int cpu);
  // A core PMU's CPUs, read again. Intel's hybrid PMUs list only those that are online.
  [[nodiscard]] CpuList current_cpus(const Pmu& pmu) const;
  const Pmu* with_type(std::uint32_t type);
  // As in perf, "uncore_imc" and "imc" stand for uncore_imc_0, uncore_imc_1 and so on.
  std::vector<const Pmu*> matching(const std::string& typed);

  // A file of the PMU's folder, such as "format/umask".
  [[nodiscard]] std::optional<std::string> read(const Pmu& pmu, const std::string& file) const;
  // The names of its events, and of its format's fields.
  const std::vector<std::string>& aliases(const Pmu& pmu);
  [[nodiscard]] std::vector<std::string> fields(const Pmu& pmu) const;

 private:
  std::vector<const Pmu*> find_matching(const std::string& typed);
  const Pmu* load(const std::string& name);
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const;

  Sysroot root_;
  Files files_;
  std::optional<std::vector<std::string>> names_;
  std::map<std::string, Pmu> loaded_;
  std::map<std::string, std::vector<const Pmu*>> matches_;
  std::optional<std::vector<const Pmu*>> cores_;
  std::map<std::string, std::vector<std::string>> aliases_;
};

// Whether it is cpu_core, cpu_atom or another kind of core's.
inline bool is_intel_hybrid(const Pmu* pmu) {
  return pmu != nullptr && pmu->role == PmuRole::core && pmu->name.starts_with("cpu_");
}

// "uncore_imc" for "uncore_imc_3". Core PMUs keep their names.
std::string pmu_base_name(const Pmu& pmu);

}  // namespace pm
