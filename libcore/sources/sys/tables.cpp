// Network traffic, disk traffic and CPU time, from the tables in /proc.
#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "base/text.h"
#include "process/usage.h"
#include "sources/sys/sensor.h"

namespace pm {
namespace {

struct TableColumn {
  std::string_view name;
  // Positions among the numbers after a row's name. They add up.
  std::vector<std::size_t> positions;
  std::string_view description;
  std::string_view unit;
  double scale = 1;
};

std::vector<std::string> row_names(const Sysroot& root, const std::string& table) {
  std::vector<std::string> names;
  const std::string text = root.read(table).value_or("");
  for (const auto& row : parse_table(text)) names.emplace_back(row.first);
  return names;
}

Gauge table_gauge(const Sysroot& root, const std::string& table, const std::string& row,
                  const TableColumn& column) {
  return {root.path(table), row, column.positions};
}

Sensor column_sensor(std::string name, const TableColumn& column, std::string_view where) {
  return {.name = std::move(name),
          .description = fmt::format("{} {}", column.description, where),
          .unit = std::string{column.unit},
          .scale = column.scale};
}

// For each column, the sum over `summed`, and each of `rows` by name.
Sensors device_sensors(const Sysroot& root, const std::string& table,
                       const std::vector<TableColumn>& columns,
                       const std::vector<std::string>& rows,
                       const std::vector<std::string>& summed) {
  Sensors sensors;
  for (const TableColumn& column : columns) {
    Sensor total = column_sensor(std::string{column.name}, column,
                                 "on " + (summed.empty() ? "all devices" : join(summed, ", ")));
    for (const auto& row : summed) total.gauges.push_back(table_gauge(root, table, row, column));
    if (summed.empty()) {
      total.problem = {fmt::format("{} lists no device to sum", table),
                       "pm-list events 'sys::*' shows the devices that can be named"};
    }
    sensors.push_back(std::move(total));
    for (const auto& row : rows) {
      sensors.push_back(column_sensor(fmt::format("{}:{}", column.name, row), column, "on " + row));
      sensors.back().gauges = {table_gauge(root, table, row, column)};
    }
  }
  return sensors;
}

// sda1 of sda, and nvme0n1p2 of nvme0n1; but not nvme0n10.
bool is_partition(std::string_view name, const std::set<std::string, std::less<>>& disks) {
  std::string_view disk = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (disk.size() == name.size()) return false;
  if (disks.contains(disk)) return true;
  if (disk.size() < 2 || !disk.ends_with('p')) return false;
  disk.remove_suffix(1);
  return std::isdigit(static_cast<unsigned char>(disk.back())) != 0 && disks.contains(disk);
}

}  // namespace

TableRows parse_table(std::string_view text) {
  TableRows rows;
  for (const auto line : split(text, '\n')) {
    // An interface's name ends at a colon, which a long number can touch. A disk's follows its
    // two device numbers.
    const auto colon = line.rfind(':');
    auto parts = words(line.substr(colon + 1));
    if (colon != std::string_view::npos) {
      parts.insert(parts.begin(), trim(line.substr(0, colon)));
    } else if (parts.size() > 2 && parse_unsigned(parts[0])) {
      parts.erase(parts.begin(), parts.begin() + 2);
    }
    if (parts.size() > 1 && parse_unsigned(parts[1]))
      rows[parts[0]].assign(parts.begin() + 1, parts.end());
  }
  return rows;
}

Sensors network_sensors(const Sysroot& root) {
  const std::string table{"/proc/net/dev"};
  const auto rows = row_names(root, table);
  // Bridges, bonds and tunnels pass on what a real device also counts. A container has no real one.
  std::vector<std::string> summed;
  std::ranges::copy_if(rows, std::back_inserter(summed), [&](const std::string& name) {
    return root.exists("/sys/class/net/" + name + "/device");
  });
  if (summed.empty()) {
    std::ranges::copy_if(rows, std::back_inserter(summed),
                         [](const std::string& name) { return name != "lo"; });
  }
  return device_sensors(root, table,
                        {{"net.rx-bytes", {0}, "Bytes received", "B"},
                         {"net.tx-bytes", {8}, "Bytes sent", "B"},
                         {"net.rx-packets", {1}, "Packets received"},
                         {"net.tx-packets", {9}, "Packets sent"}},
                        rows, summed);
}

Sensors disk_sensors(const Sysroot& root) {
  const std::string table{"/proc/diskstats"};
  const auto rows = row_names(root, table);
  const std::set<std::string, std::less<>> names{rows.begin(), rows.end()};
  // These live in memory, or pass their traffic on to other disks.
  constexpr std::array indirect{"loop*",   "ram*",  "zram*", "dm-*",     "md*",
                                "bcache*", "drbd*", "zd*",   "nvme*c*n*"};
  std::vector<std::string> summed;
  std::ranges::copy_if(rows, std::back_inserter(summed), [&](const std::string& name) {
    return !is_partition(name, names) && std::ranges::none_of(indirect, [&](const char* pattern) {
      return matches_glob(pattern, name);
    });
  });
  // The table counts in sectors of 512 bytes, whatever the disk's own size.
  return device_sensors(root, table,
                        {{"disk.read-bytes", {2}, "Bytes read", "B", 512},
                         {"disk.write-bytes", {6}, "Bytes written", "B", 512},
                         {"disk.reads", {0}, "Reads completed"},
                         {"disk.writes", {4}, "Writes completed"}},
                        rows, summed);
}

Sensors cpu_time_sensors(const Sysroot& root) {
  const std::string table{"/proc/stat"};
  const double tick_s = to_seconds(Duration{tick_ns()});
  auto rows = row_names(root, table);
  // These get a row when they come online.
  for (const int cpu : rows.empty() ? CpuList{} : offline_cpus(root)) {
    const std::string row = fmt::format("cpu{}", cpu);
    if (std::ranges::count(rows, row) == 0) rows.push_back(row);
  }
  Sensors sensors;
  for (const TableColumn& column : std::vector<TableColumn>{
           {"busy-time", {0, 1, 2, 5, 6}, "Time that the CPUs ran anything,", "s", tick_s},
           {"steal-time", {7}, "Time that the hypervisor kept the CPUs waiting,", "s", tick_s}}) {
    Sensor sensor = column_sensor(std::string{column.name}, column, "to 10 ms");
    for (const auto& row : rows) {
      const auto cpu = row.starts_with("cpu") ? parse_unsigned(row.substr(3)) : std::nullopt;
      if (!cpu) continue;
      sensor.gauges.push_back(table_gauge(root, table, row, column));
      sensor.gauges.back().place.cpu = static_cast<int>(*cpu);
    }
    if (sensor.gauges.empty())
      sensor.problem = {"/proc/stat lists no CPU", "mount procfs on /proc"};
    sensors.push_back(std::move(sensor));
  }
  return sensors;
}

}  // namespace pm
