// The events and metrics that PM_EVENTS_PATH has for one CPU. A file is read when first needed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "sources/event.h"
#include "sources/perf/names/vendor_files.h"

namespace pm {

class VendorTable {
 public:
  // An empty path gives an empty table.
  explicit VendorTable(std::string path) : path_{std::move(path)} {}

  // One event, or one for each kind of core.
  std::vector<TableEvent> find(std::string_view name, Machine& machine);
  const std::vector<TableEvent>& events(Machine& machine);

  struct MetricEntry {
    Json entry;
    // As in VendorFile.
    std::string core_pmu;
  };
  const std::vector<MetricEntry>& metrics(Machine& machine);

  // The first fault in what has been read so far. The other files' events stay usable.
  [[nodiscard]] const std::optional<Problem>& problem() const { return problem_; }

 private:
  void locate(Machine& machine);
  Json read_entries(const std::string& path);
  void read_next_file(std::vector<VendorFile>& unread);

  std::string path_;
  bool located_ = false;
  // The core's files are last, and read first.
  std::vector<VendorFile> unread_;
  std::vector<VendorFile> unread_metrics_;
  std::map<std::string, Json> standards_;
  std::vector<MetricEntry> metrics_;
  std::vector<TableEvent> events_;
  std::multimap<std::string, std::size_t> by_plain_name_;
  std::optional<Problem> problem_;
};

// Whether a TableEvent's PMU is that of a CPU core.
inline bool is_core_pmu_name(std::string_view pmu) {
  return pmu.starts_with("cpu") || pmu.starts_with("armv");
}

}  // namespace pm
