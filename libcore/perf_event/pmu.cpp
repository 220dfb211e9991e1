#include "perf_event/pmu.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace pm {
namespace {

// Not a std::string: a program's static initializers can get here before ours have run.
constexpr const char* devices_folder = "/sys/bus/event_source/devices/";

std::string without_instance(const std::string& name) {
  const auto last = name.rfind('_');
  const bool numbered = last != std::string::npos && parse_unsigned(name.substr(last + 1));
  return numbered ? name.substr(0, last) : name;
}

// Spares a look at each of a server's hundreds of PMUs.
bool might_be_core(const std::string& name) {
  constexpr std::array others{"software", "tracepoint", "breakpoint", "kprobe",
                              "uprobe",   "msr",        "uncore_",    "amd_"};
  return std::ranges::none_of(others, [&](const char* other) { return name.starts_with(other); });
}

}  // namespace

const std::vector<std::string>& PmuCatalog::names() {
  if (!names_) names_ = list("");
  return *names_;
}

const Pmu* PmuCatalog::load(const std::string& name) {
  if (const auto known = loaded_.find(name); known != loaded_.end()) return &known->second;
  Pmu pmu{.name = name};
  const auto type = parse_unsigned(read(pmu, "type").value_or(""));
  if (!type) return nullptr;
  pmu.type = static_cast<std::uint32_t>(*type);
  auto cpus = read(pmu, "cpus");
  if (cpus || name == "cpu" || name == "cpum_cf") {
    pmu.role = PmuRole::core;
  } else if (cpus = read(pmu, "cpumask"); cpus) {
    pmu.role = PmuRole::uncore;
  }
  pmu.cpus = parse_cpu_list(cpus.value_or("")).value_or(CpuList{});
  // A kind of core that is all offline, or was disabled at boot, counts nothing.
  if (cpus && pmu.cpus.empty()) return nullptr;
  return &loaded_.emplace(name, std::move(pmu)).first->second;
}

std::vector<const Pmu*> PmuCatalog::all() {
  std::vector<const Pmu*> found;
  for (const auto& name : names()) {
    if (const Pmu* pmu = load(name)) found.push_back(pmu);
  }
  return found;
}

std::vector<const Pmu*> PmuCatalog::cores() {
  if (cores_) return *cores_;
  auto& found = cores_.emplace();
  for (const auto& name : names()) {
    const Pmu* pmu = might_be_core(name) ? load(name) : nullptr;
    if (pmu != nullptr && pmu->role == PmuRole::core) found.push_back(pmu);
  }
  return found;
}

const Pmu* PmuCatalog::core_of(int cpu) {
  for (const Pmu* pmu : cores()) {
    if (pmu->cpus.empty() || std::ranges::count(pmu->cpus, cpu) > 0 ||
        std::ranges::count(current_cpus(*pmu), cpu) > 0)
      return pmu;
  }
  return nullptr;
}

CpuList PmuCatalog::current_cpus(const Pmu& pmu) const {
  return parse_cpu_list(read(pmu, "cpus").value_or("")).value_or(CpuList{});
}

const Pmu* PmuCatalog::with_type(std::uint32_t type) {
  for (const auto& candidates : {&PmuCatalog::cores, &PmuCatalog::all}) {
    for (const Pmu* pmu : (this->*candidates)()) {
      if (pmu->type == type) return pmu;
    }
  }
  return nullptr;
}

std::vector<const Pmu*> PmuCatalog::matching(const std::string& typed) {
  if (!matches_.contains(typed)) matches_[typed] = find_matching(typed);
  return matches_[typed];
}

std::vector<const Pmu*> PmuCatalog::find_matching(const std::string& typed) {
  std::vector<const Pmu*> found;
  if (std::ranges::binary_search(names(), typed)) {
    if (const Pmu* pmu = load(typed)) return {pmu};
  }
  for (const auto& name : names()) {
    bool match = false;
    for (const auto& form : {name, without_instance(name)}) {
      match = match || matches_glob(typed, form) || matches_glob("uncore_" + typed, form);
    }
    const Pmu* pmu = match ? load(name) : nullptr;
    if (pmu != nullptr && equal_ignoring_case(typed, name)) return {pmu};
    if (pmu != nullptr) found.push_back(pmu);
  }
  // Commands written for x86 call the core PMU "cpu".
  return found.empty() && equal_ignoring_case(typed, "cpu") ? cores() : found;
}

std::optional<std::string> PmuCatalog::read(const Pmu& pmu, const std::string& file) const {
  const std::string path = pmu.name + "/" + file;
  if (!files_.empty()) return files_.contains(path) ? std::optional{files_.at(path)} : std::nullopt;
  const auto text = root_.read(devices_folder + path);
  // Linux pads an efficiency core's event with NULs where the large cores have another encoding.
  return text ? std::optional{text->substr(0, text->find('\0'))} : std::nullopt;
}

std::vector<std::string> PmuCatalog::list(const std::string& folder) const {
  if (files_.empty()) return root_.list(devices_folder + folder);
  std::vector<std::string> entries;
  for (const auto& [path, text] : files_) {
    if (!path.starts_with(folder)) continue;
    const std::string name =
        path.substr(folder.size(), path.find('/', folder.size()) - folder.size());
    if (entries.empty() || entries.back() != name) entries.push_back(name);
  }
  return entries;
}

const std::vector<std::string>& PmuCatalog::aliases(const Pmu& pmu) {
  const auto [entry, added] = aliases_.try_emplace(pmu.name);
  if (added) {
    entry->second = list(pmu.name + "/events/");
    std::erase_if(entry->second, [](const std::string& name) {
      return name.ends_with(".scale") || name.ends_with(".unit") || name.ends_with(".snapshot") ||
             name.ends_with(".per-pkg");
    });
  }
  return entry->second;
}

std::vector<std::string> PmuCatalog::fields(const Pmu& pmu) const {
  return list(pmu.name + "/format/");
}

std::string pmu_base_name(const Pmu& pmu) {
  return pmu.role == PmuRole::core ? pmu.name : without_instance(pmu.name);
}

}  // namespace pm
