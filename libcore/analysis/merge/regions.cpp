#include "analysis/merge/regions.h"

#include "analysis/merge/reduction.h"

namespace pm {
namespace {

struct ShareValues {
  Dimension split{};
  std::vector<Value> values;
  const Warning* warning = nullptr;
};
// By region, which is empty for all of the target, and then by definition.
using UnsummedRegions = std::map<std::string, std::map<std::size_t, ShareValues>>;

bool is_share_of_whole(const Part& part, const Definition& definition) {
  if (!part.region.empty()) return part.dimension == Dimension::thread;
  return dimension_info(part).origin == Origin::per_flag &&
         definition.kind == Definition::Kind::total;
}

UnsummedRegions unsummed_regions(const WholeResult& result) {
  const RecordSet& totals = result.totals;
  UnsummedRegions regions;
  for (const Record& record : totals.records) {
    const Part& part = totals.parts[record.part];
    if (!is_share_of_whole(part, result.header.definitions[record.definition])) continue;
    ShareValues& shares = regions[part.region][record.definition];
    if (shares.values.empty()) shares.split = part.dimension;
    // A second way of splitting it would count everything again.
    if (part.dimension != shares.split) continue;
    shares.values.push_back(record.value);
    if (shares.warning == nullptr) shares.warning = record.warning;
  }
  for (const Record& record : totals.records) {
    const Part& part = totals.parts[record.part];
    const auto region =
        part.dimension == Dimension::none ? regions.find(part.region) : regions.end();
    if (region == regions.end()) continue;
    region->second.erase(record.definition);
    if (region->second.empty()) regions.erase(region);
  }
  return regions;
}

}  // namespace

std::optional<WholeResult> with_region_totals(const WholeResult& result) {
  const UnsummedRegions regions = unsummed_regions(result);
  if (regions.empty()) return std::nullopt;
  JobNames names;
  names.add(result.header, SharingTable{result.header});
  names.finish();

  WholeResult whole = result;
  RecordSet& totals = whole.totals;
  // This adds a part for each region that has only parts for its threads.
  arrange_parts(totals);
  std::vector<std::map<std::size_t, Record>> by_part(totals.parts.size());
  for (const Record& record : totals.records) by_part[record.part][record.definition] = record;
  for (std::size_t part = 0; part < totals.parts.size(); ++part) {
    const auto region = regions.find(totals.parts[part].region);
    if (region == regions.end() || totals.parts[part].dimension != Dimension::none) continue;
    for (const auto& [index, shares] : region->second) {
      by_part[part][index] = {
          index, part, combined(result.header.definitions[index], shares.values), shares.warning};
    }
    names.complete(by_part[part], false);
    for (const auto& entry : region->second) totals.records.push_back(by_part[part][entry.first]);
  }
  return whole;
}

}  // namespace pm
