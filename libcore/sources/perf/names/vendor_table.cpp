#include "sources/perf/names/vendor_table.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/json_file.h"
#include "base/text.h"
#include "os/files.h"
#include "pm/error.h"
#include "sources/perf/names/vendor_entry.h"

namespace pm {
namespace {

constexpr std::size_t vendor_file_limit_bytes = std::size_t{64} << 20;

// These hold most of a server's table.
bool is_uncore_file(const VendorFile& file) {
  return contains(file.path.substr(file.path.rfind('/')), "uncore");
}

}  // namespace

void VendorTable::locate(Machine& machine) {
  if (std::exchange(located_, true) || path_.empty()) return;
  try {
    VendorFiles files = find_vendor_files(path_, machine);
    unread_.assign(files.events.rbegin(), files.events.rend());
    std::stable_partition(unread_.begin(), unread_.end(), is_uncore_file);
    unread_metrics_.assign(files.metrics.rbegin(), files.metrics.rend());
    for (const auto& path : files.standards) {
      for (const Json& entry : read_entries(path)) {
        for (const char* key : {"EventName", "MetricName"})
          standards_.try_emplace(lowercase(string_at(entry, key)), entry);
      }
    }
  } catch (const Error& error) {
    problem_ = {error.what(), error.remedy()};
  }
}

Json VendorTable::read_entries(const std::string& path) {
  try {
    const auto text = read_file(path, vendor_file_limit_bytes);
    if (!text) throw Error{fmt::format("{}: {}", path, error_text(errno))};
    const JsonFile file{*text, path};
    if (file.top().is_array()) return file.top();
    // Intel's files have a header beside the list.
    for (const char* key : {"Events", "Metrics"}) {
      if (file.top().contains(key)) return file.top()[key];
    }
    throw Error{path + ": it has no list of events or metrics"};
  } catch (const Error& error) {
    if (!problem_) {
      problem_ = {fmt::format("a file of PM_EVENTS_PATH is left out: {}", error.what()),
                  "restore it from the tables' source"};
    }
    return {};
  }
}

void VendorTable::read_next_file(std::vector<VendorFile>& unread) {
  const VendorFile file = std::move(unread.back());
  unread.pop_back();
  for (Json& entry : read_entries(file.path)) {
    const std::string standard_name = lowercase(string_at(entry, "ArchStdEvent"));
    if (const auto standard = standards_.find(standard_name);
        !standard_name.empty() && standard != standards_.end()) {
      // The CPU's own members stay as they are.
      for (const auto& [key, value] : members_at(standard->second)) entry.emplace(key, Json(value));
    }
    if (auto event = read_vendor_entry(entry, file.core_pmu)) {
      by_plain_name_.emplace(plain_event_name(event->name), events_.size());
      events_.push_back(std::move(*event));
    } else if (has_value_at(entry, "MetricName") && !is_uncore_file(file)) {
      metrics_.push_back({std::move(entry), file.core_pmu});
    }
  }
}

std::vector<TableEvent> VendorTable::find(std::string_view name, Machine& machine) {
  locate(machine);
  const std::string plain = plain_event_name(name);
  while (!unread_.empty() && !(is_uncore_file(unread_.back()) && by_plain_name_.contains(plain)))
    read_next_file(unread_);

  std::vector<const TableEvent*> alike;
  for (auto [at, end] = by_plain_name_.equal_range(plain); at != end; ++at)
    alike.push_back(&events_[at->second]);
  // Two events may differ only in where their names have a dot.
  std::stable_partition(alike.begin(), alike.end(), [&](const TableEvent* event) {
    return equal_ignoring_case(event->name, name);
  });
  std::vector<TableEvent> found;
  for (const TableEvent* event : alike) {
    const bool another_kind_of_core = std::ranges::all_of(found, [&](const TableEvent& earlier) {
      return earlier.pmu != event->pmu && is_core_pmu_name(earlier.pmu) &&
             is_core_pmu_name(event->pmu);
    });
    if (another_kind_of_core) found.push_back(*event);
  }
  return found;
}

const std::vector<TableEvent>& VendorTable::events(Machine& machine) {
  locate(machine);
  while (!unread_.empty()) read_next_file(unread_);
  return events_;
}

const std::vector<VendorTable::MetricEntry>& VendorTable::metrics(Machine& machine) {
  locate(machine);
  while (!unread_.empty() && !is_uncore_file(unread_.back())) read_next_file(unread_);
  while (!unread_metrics_.empty()) read_next_file(unread_metrics_);
  return metrics_;
}

}  // namespace pm
