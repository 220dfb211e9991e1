#include "sources/sys/source.h"

#include <array>

#include "base/text.h"
#include "sources/event_list.h"
#include "sources/sys/meter.h"

namespace pm {
namespace {

struct SensorKind {
  std::string_view prefix;
  Sensors (*find)(const Sysroot&);
};

constexpr std::array sensor_kinds{
    SensorKind{"", cpu_time_sensors}, SensorKind{"energy.", energy_sensors},
    SensorKind{"hwmon.", hwmon_sensors}, SensorKind{"net.", network_sensors},
    SensorKind{"disk.", disk_sensors}};

class SysSource final : public Source {
 public:
  explicit SysSource(Sysroot root) : root_{std::move(root)} {}

  [[nodiscard]] const SourceTraits& traits() const override { return source_traits::sys; }
  [[nodiscard]] std::string description() const override {
    return "The whole machine's energy, hwmon sensors, network, disks and CPU time";
  }

  EventListing list(bool /*everything*/) override {
    EventListing result;
    for (const SensorKind& kind : sensor_kinds) {
      for (const Sensor& sensor : sensors(kind))
        result.events.push_back({"sys::" + sensor.name, sensor.description, sensor.unit});
    }
    return result;
  }

  Events resolve(const std::string& name) override {
    if (!lowercase(name).starts_with("sys::")) return {};
    const std::string wanted = without_quotes(name.substr(5));
    const bool wildcard = has_wildcard(wanted);
    Events events;
    for (const SensorKind& kind : sensor_kinds) {
      const bool by_prefix =
          kind.prefix.empty() ? !contains(wanted, ".") : lowercase(wanted).starts_with(kind.prefix);
      if (!wildcard && !by_prefix) continue;
      for (const Sensor& sensor : sensors(kind)) {
        if (wildcard && matches_glob(wanted, sensor.name))
          events.push_back(event_for(sensor, "sys::" + sensor.name));
        // Two interfaces can differ in letter case alone.
        if (sensor.name == wanted) return {event_for(sensor, name)};
        if (equal_ignoring_case(wanted, sensor.name)) events = {event_for(sensor, name)};
      }
    }
    return events;
  }

  std::unique_ptr<Meter> open(Events& events, const std::vector<std::size_t>& own,
                              const Target& target) override {
    return open_sensors(events, own, target);
  }

 private:
  static Event event_for(const Sensor& sensor, const std::string& name) {
    return {.name = name,
            .canonical = "sys::" + sensor.name,
            .unit = sensor.unit,
            .scale = sensor.scale,
            .aggregate = sensor.aggregate,
            .scope = Scope::machine,
            .has_socket_parts = !sensor.gauges.empty() && sensor.gauges[0].place.socket,
            .fallback = sensor.fallback,
            .detail = sensor,
            .problem = sensor.problem};
  }

  const Sensors& sensors(const SensorKind& kind) {
    const auto [entry, added] = found_.try_emplace(kind.prefix);
    if (added) entry->second = kind.find(root_);
    return entry->second;
  }

  Sysroot root_;
  std::map<std::string_view, Sensors> found_;
};

}  // namespace

std::unique_ptr<Source> make_sys_source(const Sysroot& root) {
  return std::make_unique<SysSource>(root);
}

}  // namespace pm
