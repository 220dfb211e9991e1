// Temperatures, fans, power and the like, from hwmon.
#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "base/text.h"
#include "os/files.h"
#include "sources/sys/sensor.h"

namespace pm {
namespace {

struct HwmonKind {
  std::string_view prefix;
  std::string_view name;
  std::string_view unit;
  double scale;
  bool is_total = false;
};

constexpr std::array hwmon_kinds{
    HwmonKind{"temp", "temperature", "°C", 1e-3}, HwmonKind{"fan", "fan", "rpm", 1},
    HwmonKind{"in", "voltage", "V", 1e-3},        HwmonKind{"curr", "current", "A", 1e-3},
    HwmonKind{"power", "power", "W", 1e-6},       HwmonKind{"energy", "energy", "J", 1e-6, true},
    HwmonKind{"freq", "frequency", "Hz", 1},
};

struct Chip {
  std::string folder;
  std::string name;
};

// Chips of one name, such as a coretemp for each socket, are numbered in the order of their
// folders.
std::vector<Chip> find_chips(const Sysroot& root) {
  auto entries = root.list("/sys/class/hwmon");
  std::ranges::stable_sort(entries, {}, &std::string::size);
  std::vector<Chip> chips;
  std::map<std::string, int> totals;
  for (const auto& entry : entries) {
    const std::string folder = "/sys/class/hwmon/" + entry + "/";
    chips.push_back({folder, name_part(root.read(folder + "name").value_or(entry))});
    ++totals[chips.back().name];
  }
  std::map<std::string, int> numbers;
  for (Chip& chip : chips) {
    if (totals[chip.name] > 1) chip.name += fmt::format("_{}", numbers[chip.name]++);
  }
  return chips;
}

void add_chip_sensors(const Sysroot& root, const Chip& chip, Sensors& sensors) {
  using namespace std::chrono_literals;
  std::set<std::string> taken;
  for (const auto& file : root.list(chip.folder)) {
    const std::string channel = file.substr(0, file.find('_'));
    const auto kind = std::ranges::find(
        hwmon_kinds, channel.substr(0, channel.find_first_of("0123456789")), &HwmonKind::prefix);
    const bool only_average =
        file == channel + "_average" && !root.exists(chip.folder + channel + "_input");
    if (kind == hwmon_kinds.end() || (file != channel + "_input" && !only_average)) continue;

    // A label can come from the device, and fail with it.
    const std::string label{
        trim(read_file(root.path(chip.folder + channel + "_label")).value_or(channel))};
    std::string name = fmt::format("hwmon.{}.{}.{}", chip.name, kind->name, name_part(label));
    if (!taken.insert(name).second) name += "_" + channel;
    sensors.push_back(
        {.name = name,
         .description = fmt::format("The {} sensor '{}' of {}", kind->name, label, chip.name),
         .unit = std::string{kind->unit},
         .scale = kind->scale,
         .aggregate = kind->is_total ? Aggregate::sum : Aggregate::mean,
         .gauges = {{root.path(chip.folder + file)}},
         .poll_period = kind->is_total ? 0ms : 250ms});
  }
}

}  // namespace

std::string name_part(std::string_view label) {
  std::string part = lowercase(trim(label));
  std::ranges::replace_if(
      part, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return part;
}

Sensors hwmon_sensors(const Sysroot& root) {
  Sensors sensors;
  for (const Chip& chip : find_chips(root)) add_chip_sensors(root, chip, sensors);
  return sensors;
}

}  // namespace pm
