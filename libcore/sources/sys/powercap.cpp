// Energy, from the powercap zones of RAPL.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "sources/sys/sensor.h"
#include "topology/cpu_identity.h"

namespace pm {
namespace {

constexpr const char* powercap_folder = "/sys/class/powercap/";

struct Zone {
  std::string folder;
  // "package", "dram" and so on.
  std::string domain;
  // The package's name, "package-0-die-1"; the zone's own if it is no package's part.
  std::string owner;
};

std::vector<Zone> find_zones(const Sysroot& root) {
  std::vector<Zone> zones;
  std::set<std::pair<std::string, std::string>> seen;
  // intel-rapl-mmio shows the same packages again, through other registers.
  auto entries = root.list(powercap_folder);
  std::stable_partition(entries.begin(), entries.end(),
                        [](const std::string& name) { return !contains(name, "mmio"); });
  for (const auto& entry : entries) {
    const auto parts = split(entry, ':');
    const auto name = root.read(powercap_folder + entry + "/name");
    if (parts.size() < 2 || !name || !root.exists(powercap_folder + entry + "/energy_uj")) continue;
    const auto owner = root.read(fmt::format("{}{}:{}/name", powercap_folder, parts[0], parts[1]));
    Zone zone{powercap_folder + entry, name->starts_with("package") ? "package" : name_part(*name),
              owner.value_or(entry)};
    if (seen.emplace(zone.owner, zone.domain).second) zones.push_back(std::move(zone));
  }
  return zones;
}

Sensor energy_sensor(const std::string& domain) {
  const std::map<std::string, std::string> covers{
      {"package", "the processor packages"},
      {"core", "the CPU cores, a part of the package"},
      {"uncore", "the integrated GPU, a part of the package"},
      {"dram", "the memory"},
      {"psys", "the whole platform"}};
  return {.name = "energy." + domain,
          .description = "Energy used by " + (covers.contains(domain) ? covers.at(domain) : domain),
          .unit = "J",
          .scale = 1e-6};
}

// The power PMU reads the same registers, and is open to anyone who may count system-wide. Empty if
// it lacks the domain.
std::string power_pmu_event(const std::string& domain, const Sysroot& root) {
  const std::map<std::string, std::string> aliases{{"package", "energy-pkg"},
                                                   {"core", "energy-cores"},
                                                   {"uncore", "energy-gpu"},
                                                   {"dram", "energy-ram"},
                                                   {"psys", "energy-psys"}};
  const auto alias = aliases.find(domain);
  if (alias == aliases.end() ||
      !root.exists("/sys/bus/event_source/devices/power/events/" + alias->second))
    return "";
  return fmt::format("power/{}/", alias->second);
}

// Often enough to see every wrap at ten times the power of any present package.
Duration safe_poll_period(std::uint64_t range_uj) {
  using namespace std::chrono_literals;
  constexpr std::uint64_t microjoules_per_ms = 5'000'000;
  const std::chrono::milliseconds wrap_time{range_uj / microjoules_per_ms};
  return std::clamp<std::chrono::milliseconds>(wrap_time / 2, 10ms, 100ms);
}

}  // namespace

Sensors energy_sensors(const Sysroot& root) {
  std::map<std::string, Sensor> by_domain;
  for (const char* domain : {"package", "core", "uncore", "dram", "psys"})
    by_domain[domain] = energy_sensor(domain);
  for (const Zone& zone : find_zones(root)) {
    Sensor& sensor = by_domain.try_emplace(zone.domain, energy_sensor(zone.domain)).first->second;
    Gauge gauge{.file = root.path(zone.folder + "/energy_uj")};
    gauge.wraps_after = static_cast<std::uint64_t>(
        root.read_integer(zone.folder + "/max_energy_range_uj").value_or(0));
    if (const auto parts = split(zone.owner, '-'); parts[0] == "package" && parts.size() > 1) {
      if (const auto socket = parse_unsigned(parts[1]))
        gauge.place.socket = static_cast<int>(*socket);
    }
    const Duration period = safe_poll_period(gauge.wraps_after);
    sensor.poll_period = sensor.gauges.empty() ? period : std::min(sensor.poll_period, period);
    sensor.gauges.push_back(std::move(gauge));
  }
  Sensors sensors;
  for (auto& [domain, sensor] : by_domain) {
    sensor.fallback = power_pmu_event(domain, root);
    if (sensor.gauges.empty()) {
      sensor.problem = {"this machine has no such powercap zone; virtual machines have none",
                        "on bare metal, try: sudo modprobe intel_rapl_msr"};
    }
    if (domain == "core" && !sensor.problem && identify_cpu(root).vendor == "AMD") {
      sensor.problem = {"on AMD, powercap's core zone covers a single core",
                        "use sys::energy.package"};
    }
    sensors.push_back(std::move(sensor));
  }
  return sensors;
}

}  // namespace pm
