#include "saved/coordinates.h"

#include <algorithm>
#include <cfloat>

#include "base/text.h"
#include "topology/topology.h"

namespace pm {
namespace {

constexpr std::size_t saved_region_limit_bytes = 65536;
constexpr std::ptrdiff_t saved_region_depth_limit = 512;

// The dimensions that a record is split along.
using Splits = std::vector<const DimensionInfo*>;

[[noreturn]] void refuse_splits(const JsonValue& where, const std::vector<std::string>& by) {
  where.refuse(fmt::format("this pm-stat cannot show values that are split by {}",
                           join(by, " and ").substr(0, 80)),
               "use the version of pm that wrote the file");
}

// By the record's `by`, or without it, by the fields that it has.
Splits splits_of(const JsonValue& record) {
  Splits splits;
  // A record has one Part, and so one dimension with parts.
  const auto fits = [&](const DimensionInfo& info) {
    const bool is_second =
        info.has_parts() && std::ranges::any_of(splits, &DimensionInfo::has_parts);
    return info.origin != Origin::none && !is_second;
  };
  const JsonValue by = record["by"];
  if (!by) {
    for (const DimensionInfo& info : dimensions) {
      if (info.implied_by_field && fits(info) && record[info.field]) splits.push_back(&info);
    }
  }
  for (const JsonValue& item : by.as_list()) {
    const DimensionInfo* info =
        std::ranges::find(dimensions, item.as_text(), &DimensionInfo::field);
    if (info == std::end(dimensions) || !fits(*info)) refuse_splits(item, by.as_texts());
    splits.push_back(info);
  }
  return splits;
}

JsonValue id_in(const JsonValue& record, const DimensionInfo& info) {
  const JsonValue id = record[info.field];
  if (!id && !(info.id_may_be_null && record.has(info.field)))
    record.refuse(fmt::format("a value split by {0} has no \"{0}\"", info.field));
  return id;
}

std::string read_region(const JsonValue& region) {
  const std::string& path = region.as_text();
  if (path.empty() || path.size() > saved_region_limit_bytes ||
      std::ranges::count(replaced(path, "\\/", ""), '/') >= saved_region_depth_limit) {
    region.must_be(fmt::format("a path of 1 to {} bytes, at most {} deep", saved_region_limit_bytes,
                               saved_region_depth_limit));
  }
  return path;
}

void read_label(const JsonValue& json, std::optional<int>& label) { label = json.as_whole(); }
void read_label(const JsonValue& json, std::optional<double>& label) {
  label = json.as_number(-DBL_MAX, DBL_MAX);
}
void read_label(const JsonValue& json, std::string& label) { label = json.as_text(); }

void read_coordinate(const JsonValue& record, const DimensionInfo& info, Coordinates& found) {
  const JsonValue id = id_in(record, info);
  if (info.has_parts()) {
    found.part.dimension = info.dimension;
    found.part.id = info.is_hardware ? id.as_whole().value_or(no_node) : id.as_whole();
  } else if (info.dimension == Dimension::region) {
    found.part.region = read_region(id);
  } else if (info.dimension == Dimension::run) {
    found.run = *id.as_whole(1);
  } else if (info.dimension == Dimension::time) {
    found.interval = {*read_duration(id),
                      read_duration(record["interval_s"]).value_or(Duration::min())};
  } else {
    found.member = {info.dimension == Dimension::rank ? id.as_whole() : std::nullopt,
                    record[dimension_info(Dimension::host).field].as_text()};
  }
  for (const PartLabel& label : info.labels) {
    std::visit([&](auto member) { read_label(record[label.field], found.part.*member); },
               label.member);
  }
}

}  // namespace

std::optional<Duration> read_duration(const JsonValue& seconds) {
  const auto number = seconds.as_number(0, 1e9);
  if (!number) return std::nullopt;
  return Duration{static_cast<std::int64_t>(*number * 1e9L + 0.5L)};  // NOLINT: never negative
}

Coordinates read_coordinates(const JsonValue& record) {
  Splits splits = splits_of(record);
  // A rank has one host, which only labels it.
  if (std::ranges::count(splits, Dimension::rank, &DimensionInfo::dimension) > 0)
    std::erase(splits, &dimension_info(Dimension::host));
  std::optional<Dimension> of_record_set;
  for (const DimensionInfo* info : splits) {
    if (info->origin != Origin::series && info->origin != Origin::merge) continue;
    if (of_record_set.value_or(info->dimension) != info->dimension)
      refuse_splits(record, record["by"] ? record["by"].as_texts()
                                         : std::vector<std::string>{"run", "time_s"});
    of_record_set = info->dimension;
  }
  Coordinates found;
  for (const DimensionInfo* info : splits) read_coordinate(record, *info, found);
  if (!found.part.is_all()) found.part.left_open = record["left_open"].as_flag();
  if (!found.part.region.empty()) {
    found.part.whole_process = record["whole_process"].as_flag();
    found.part.threads = record["threads"].as_whole(1);
  }
  return found;
}

}  // namespace pm
