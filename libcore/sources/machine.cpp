#include "sources/machine.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "os/environment.h"
#include "sources/nominal_clock.h"
#include "sources/perf/names/vendor_table.h"

namespace pm {
namespace {

// The sysfs files of the model's PMUs, with one CPU for each.
PmuCatalog::Files pretended_sysfs(const CpuModel& model) {
  PmuCatalog::Files files;
  std::uint32_t next_type = PERF_TYPE_MAX;
  int cores = 0;
  for (const JsonNode& pmu : model.file()["pmus"].children) {
    const std::string folder{pmu.key};
    const bool core = pmu["role"].text == "core";
    files[folder + "/type"] =
        std::to_string(core && cores == 0 ? std::uint32_t{PERF_TYPE_RAW} : ++next_type);
    files[folder + (core ? "/cpus" : "/cpumask")] = std::to_string(core ? cores++ : 0);
    for (const JsonNode& field : pmu["format"].children)
      files[folder + "/format/" + std::string{field.key}] = field.text;
    if (std::ranges::count(pmu["fixed"].children, "slots", &JsonNode::text) > 0) {
      files[folder + "/events/slots"] = "event=0x00,umask=0x4";
      int unit_mask = 0x80;
      for (const char* name : {"retiring", "bad-spec", "fe-bound", "be-bound"}) {
        files[fmt::format("{}/events/topdown-{}", pmu.key, name)] =
            fmt::format("event=0x00,umask={:#x}", unit_mask++);
      }
    }
  }
  if (cores == 0) files["cpu/type"] = std::to_string(PERF_TYPE_RAW);
  if (const auto& ids = model.file()["ids"].children; !ids.empty() && ids[0]["vendor"]) {
    // Linux gives every x86 CPU this PMU.
    files.insert({{"msr/type", std::to_string(++next_type)},
                  {"msr/format/event", "config:0-63"},
                  {"msr/events/tsc", "event=0x00"},
                  {"msr/events/aperf", "event=0x01"},
                  {"msr/events/mperf", "event=0x02"}});
    if (ids[0]["vendor"].text == "GenuineIntel") files["msr/events/pperf"] = "event=0x03";
  }
  return files;
}

// Counts cores or sockets by their lists of CPUs, since loading hwloc would triple a group's cost.
double count_sibling_sets(const Sysroot& root, const char* list) {
  std::set<int> seen;
  double sets = 0;
  for (const int cpu : online_cpus(root)) {
    if (!seen.insert(cpu).second) continue;
    const auto siblings =
        root.read(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, list));
    for (const int sibling : parse_cpu_list(siblings.value_or("")).value_or(CpuList{}))
      seen.insert(sibling);
    ++sets;
  }
  return sets;
}

struct MachineConstant {
  std::string_view name;
  double (*value)(Machine&);
};

constexpr std::array machine_constants{
    MachineConstant{
        "online_cpus",
        [](Machine& machine) { return static_cast<double>(online_cpus(machine.root()).size()); }},
    MachineConstant{"cores",
                    [](Machine& machine) {
                      return count_sibling_sets(machine.root(), "thread_siblings_list");
                    }},
    MachineConstant{
        "sockets",
        [](Machine& machine) { return count_sibling_sets(machine.root(), "core_siblings_list"); }},
    MachineConstant{"numa_nodes",
                    [](Machine& machine) {
                      const auto nodes = parse_cpu_list(
                          machine.root().read("/sys/devices/system/node/online").value_or("0"));
                      return static_cast<double>(nodes.value_or(CpuList{0}).size());
                    }},
    MachineConstant{
        "smt_active",
        [](Machine& machine) {
          return static_cast<double>(
              machine.root().read_integer("/sys/devices/system/cpu/smt/active").value_or(0));
        }},
    // Without SVE its operations count zero, whatever the length.
    MachineConstant{"sve_bits",
                    [](Machine& machine) {
                      return 8 * static_cast<double>(
                                     machine.root()
                                         .read_integer("/proc/sys/abi/sve_default_vector_length")
                                         .value_or(16));
                    }},
};

}  // namespace

Machine::Machine(const Sysroot& root, const std::string& microarchitecture)
    : root_{root},
      pretended_{true},
      model_{microarchitecture},
      pmus_{root, pretended_sysfs(*model_)},
      cpu_{CpuIdentity{.name = model_->file()["summary"].string(),
                       .microarchitecture = model_->name()}} {}

const CpuIdentity& Machine::cpu() {
  if (!cpu_) cpu_ = identify_cpu(root_);
  return *cpu_;
}

const Topology& Machine::topology() {
  if (!topology_) topology_ = load_topology(root_);
  return *topology_;
}

const CpuModel& Machine::model() {
  if (!model_)
    model_.emplace(cpu().microarchitecture.empty() ? "generic" : cpu().microarchitecture);
  return *model_;
}

std::vector<const Pmu*> Machine::pmus_named(const std::string& name) {
  auto found = pmus_.matching(name);
  // A hybrid CPU with only its performance cores has a plain PMU.
  if (found.empty() && name == "cpu_core") found = pmus_.matching("cpu");
  if (name == "cpu_core")
    std::erase_if(found, [](const Pmu* pmu) { return pmu->name == "cpu_atom"; });
  // The only unit of its kind has no number.
  if (found.empty() && name.ends_with("_0")) {
    const std::string only = name.substr(0, name.size() - 2);
    if (std::ranges::count(pmus_.names(), only) > 0) found = pmus_.matching(only);
  }
  return found;
}

VendorTable& Machine::vendor_table() {
  if (!vendor_table_)
    vendor_table_ = std::make_shared<VendorTable>(environment_text("PM_EVENTS_PATH"));
  return *vendor_table_;
}

std::optional<double> Machine::constant(std::string_view name) {
  if (equal_ignoring_case(name, "nominal_hz")) return nominal_clock_hz(root_);
  for (const MachineConstant& each : machine_constants) {
    if (!equal_ignoring_case(each.name, name)) continue;
    const auto known = constants_.find(each.name);
    return known != constants_.end() ? known->second : constants_[each.name] = each.value(*this);
  }
  const JsonNode& own = model().file()["constants"][name];
  return own ? std::optional{own.number} : std::nullopt;
}

std::vector<std::string> Machine::constant_names() {
  std::vector<std::string> names;
  names.reserve(machine_constants.size());
  for (const MachineConstant& each : machine_constants) names.emplace_back(each.name);
  for (const JsonNode& own : model().file()["constants"].children) names.emplace_back(own.key);
  return names;
}

}  // namespace pm
