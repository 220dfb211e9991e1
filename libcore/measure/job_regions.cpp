#include "measure/job_regions.h"

#include "measure/job_pile.h"

namespace pm {
namespace {

struct ThreadValues {
  std::vector<Value> values;
  const char* warning = nullptr;
};
// By region, and then by definition.
using UnsummedRegions = std::map<std::string, std::map<std::size_t, ThreadValues>>;

UnsummedRegions unsummed_regions(const Slice& totals) {
  UnsummedRegions regions;
  for (const Record& record : totals.records) {
    const Part& part = totals.parts[record.part];
    if (part.region.empty() || part.split != Split::thread) continue;
    ThreadValues& threads = regions[part.region][record.definition];
    threads.values.push_back(record.value);
    if (threads.warning == nullptr) threads.warning = record.warning;
  }
  for (const Record& record : totals.records) {
    const Part& part = totals.parts[record.part];
    const auto region = part.split == Split::none ? regions.find(part.region) : regions.end();
    if (region == regions.end()) continue;
    region->second.erase(record.definition);
    if (region->second.empty()) regions.erase(region);
  }
  return regions;
}

}  // namespace

std::optional<WholeResult> with_region_totals(const WholeResult& result) {
  const UnsummedRegions regions = unsummed_regions(result.totals);
  if (regions.empty()) return std::nullopt;
  JobNames names;
  names.add(result.header, SharingTable{result.header});
  names.finish();

  WholeResult whole = result;
  Slice& totals = whole.totals;
  // It gives every region a part of its own.
  arrange_parts(totals);
  std::vector<std::map<std::size_t, Record>> by_part(totals.parts.size());
  for (const Record& record : totals.records) by_part[record.part][record.definition] = record;
  for (std::size_t part = 0; part < totals.parts.size(); ++part) {
    const auto region = regions.find(totals.parts[part].region);
    if (region == regions.end() || totals.parts[part].split != Split::none) continue;
    for (const auto& [index, threads] : region->second) {
      by_part[part][index] = {
          index, part, combined(result.header.definitions[index], threads.values), threads.warning};
    }
    names.complete(by_part[part], false);
    for (const auto& entry : region->second) totals.records.push_back(by_part[part][entry.first]);
  }
  return whole;
}

}  // namespace pm
