// A machine sensor: the files behind one sys:: event, and how to read them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/sysroot.h"
#include "sources/source.h"

namespace pm {

// One number that the kernel keeps.
struct Gauge {
  std::string file;
  // If the file is a table: the row, and the positions of the numbers in it that add up.
  std::string row;
  std::vector<std::size_t> positions;
  Place place;
  // A running total starts again from zero after this value. Zero if it never does.
  std::uint64_t wraps_after = 0;
};

struct Sensor {
  // Without "sys::".
  std::string name;
  std::string description;
  std::string unit;
  double scale = 1;
  Aggregate aggregate = Aggregate::sum;
  // Their values add up to the sensor's.
  std::vector<Gauge> gauges;
  // How often it must be read between intervals; zero for never.
  Duration poll_period{};
  // As Event::fallback.
  std::string fallback;
  // Why it has no gauges.
  std::optional<Problem> problem;
};
using Sensors = std::vector<Sensor>;

// Each gives its well-known names even where the machine lacks them, with a problem.
Sensors energy_sensors(const Sysroot& root);
Sensors hwmon_sensors(const Sysroot& root);
Sensors network_sensors(const Sysroot& root);
Sensors disk_sensors(const Sysroot& root);
Sensors cpu_time_sensors(const Sysroot& root);

// The words after each row's name, by that name, for /proc/net/dev, diskstats and stat.
using TableRows = std::map<std::string_view, std::vector<std::string_view>>;
TableRows parse_table(std::string_view text);

// Lower case, with _ for whatever would need quotes in an event name.
std::string name_part(std::string_view label);

}  // namespace pm
