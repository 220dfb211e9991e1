#include "sources/cpu_model.h"

#include <algorithm>
#include <cctype>

#include "base/shipped_files.h"
#include "base/suggest.h"
#include "base/text.h"
#include "os/cpu_list.h"
#include "pm/error.h"
#include "sources/cpu_amendment.h"

namespace pm {
namespace {

char plain_letter(unsigned char c) {
  return c == '.' || c == ':' ? '_' : static_cast<char>(std::tolower(c));
}

TableEvent table_event(const JsonNode& entry) {
  return {.name = std::string{entry.key},
          .pmu = entry["pmu"] ? entry["pmu"].string() : "cpu",
          .terms = entry["terms"].string(),
          .description = entry["description"].string(),
          .counters = counter_mask(entry["counters"].text),
          .occupies = std::max(1, static_cast<int>(entry["occupies"].number))};
}

}  // namespace

CpuModel::CpuModel(const std::string& name)
    : file_{amended_cpu_file(shipped_file(fmt::format("cpus/{}.json", trim(name))))} {
  if (!file_) {
    throw UsageError{fmt::format("unknown CPU '{}'", name),
                     did_you_mean(name, names(), "choose from " + join(names(), ", "))};
  }
}

std::vector<std::string> CpuModel::names() {
  auto all = shipped_names("cpus/");
  std::erase(all, "generic");
  return all;
}

std::vector<TableEvent> CpuModel::find_events(std::string_view name) const {
  std::vector<TableEvent> found;
  for (const JsonNode& entry : file_["events"].children) {
    const std::string_view key = entry.key;
    if (same_event_name(key, name)) return {table_event(entry)};
    if (key.starts_with("cpu_") && key.substr(0, key.find('.')) == entry["pmu"].text &&
        same_event_name(key.substr(key.find('.') + 1), name)) {
      found.push_back(table_event(entry));
    }
  }
  return found;
}

std::vector<TableEvent> CpuModel::events() const {
  std::vector<TableEvent> all;
  std::ranges::transform(file_["events"].children, std::back_inserter(all), table_event);
  return all;
}

bool same_event_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, plain_letter, plain_letter);
}

std::string plain_event_name(std::string_view name) {
  std::string plain;
  std::ranges::transform(name, std::back_inserter(plain), plain_letter);
  return plain;
}

std::uint64_t counter_mask(std::string_view list) {
  std::uint64_t mask = 0;
  for (const int counter : parse_cpu_list(list).value_or(CpuList{})) {
    if (counter < 32) mask |= std::uint64_t{1} << counter;
  }
  return mask;
}

}  // namespace pm
