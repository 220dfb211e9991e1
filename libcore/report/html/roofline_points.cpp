#include "report/html/roofline_points.h"

#include <algorithm>

#include "base/text.h"
#include "model/whole_result.h"

namespace pm {
namespace {

constexpr std::size_t most_region_points = 9;

struct PrecisionNames {
  const char* words;
  const char* peak;
  std::array<const char*, 3> operations;
  const char* rate;
  const char* intensity;
};
// Operations of unknown precision are bounded only by the higher peak.
constexpr std::array<PrecisionNames, 3> precision_names{
    {{"double precision",
      "flops.dp",
      {"flops.dp", "PAPI_DP_OPS", "dp_operations"},
      "dp_rate",
      "arithmetic_intensity"},
     {"single precision", "flops.sp", {"flops.sp", "PAPI_SP_OPS", "sp_operations"}, "sp_rate", ""},
     {"any precision",
      "flops.sp",
      {"flops", "PAPI_FP_OPS", "any_precision_operations"},
      "any_precision_rate",
      "any_precision_intensity"}}};

bool fits_log_axis(const Value& value) { return value.number >= 1e-12L && value.number <= 1e30L; }

class PointFinder {
 public:
  explicit PointFinder(const HtmlPage& page) : page_{page} {}

  std::vector<RooflinePoint> points_of(std::size_t part) {
    part_ = part;
    std::vector<RooflinePoint> points;
    for (const PrecisionNames& names : precision_names) {
      if (&names == &precision_names.back() && !points.empty()) break;
      const Found operations = first_of(names.operations);
      Found rate = named(names.rate);
      if (!rate) rate = quotient(operations, named("elapsed"));
      if (!rate) continue;
      has_operations = true;
      if (!fits_log_axis(*rate)) continue;
      Found intensity = named(names.intensity);
      if (!intensity) intensity = quotient(operations, bytes());
      if (!intensity) intensity = quotient(rate, named("memory_bandwidth"));
      if (!intensity) intensity = quotient(rate, quotient(bytes(), named("elapsed")));
      if (intensity && !fits_log_axis(*intensity)) intensity.reset();
      points.push_back({part, names.words, names.peak, *rate, intensity});
    }
    const Found traffic = bytes();
    has_no_traffic = traffic && traffic->number == 0;
    return points;
  }

  bool has_operations = false;
  bool has_no_traffic = false;
  // The first reason why something that was asked for is unavailable.
  std::shared_ptr<const Problem> problem;

 private:
  using Found = std::optional<Value>;

  Found named(const std::string& name) {
    const auto [entry, added] = indices_.try_emplace(name);
    if (added && !name.empty()) entry->second = find_definition(page_.header.definitions, name);
    const Record* record = entry->second ? page_.grid[part_][*entry->second] : nullptr;
    if (record == nullptr || record->warning != nullptr) return std::nullopt;
    if (record->value.available()) return record->value;
    if (!problem) problem = record->value.problem;
    return std::nullopt;
  }

  Found first_of(std::span<const char* const> names) {
    for (const char* name : names) {
      if (Found found = named(name)) return found;
    }
    return std::nullopt;
  }

  Found bytes() {
    if (Found both = first_of(std::array{"memory.bytes", "memory_volume"})) return both;
    const Found read = named("memory.read_bytes");
    const Found written = named("memory.write_bytes");
    if (!read || !written) return std::nullopt;
    return derived(read->number + written->number, *read, *written);
  }

  static Found quotient(const Found& a, const Found& b) {
    if (!a || !b || b->number <= 0) return std::nullopt;
    return derived(a->number / b->number, *a, *b);
  }

  const HtmlPage& page_;
  std::size_t part_ = 0;
  std::map<std::string, std::optional<std::size_t>> indices_;
};

std::string roofline_advice(HtmlPage& page, const PointFinder& finder,
                            const std::vector<RooflinePoint>& points) {
  if (std::ranges::any_of(points, [](const auto& point) { return point.intensity.has_value(); }))
    return {};
  if (points.empty() && finder.has_operations) {
    return "The program is not drawn: no floating-point operations were counted, and zero has no "
           "place on logarithmic axes.";
  }
  if (!points.empty() && finder.has_no_traffic)
    return "No memory traffic was counted, so the program's rate is drawn as a line.";
  return fmt::format(
      "{}{}. Measure with <code>-g MEM_DP</code>, or with <code>-g FLOPS_SP -g MEM</code> for "
      "single precision. <code>pm-list groups</code> says whether a machine can count them.",
      points.empty()
          ? "The program is not drawn: that needs its floating-point operations, its "
            "memory traffic and its elapsed time"
          : "The program's rate is drawn as a line: a point also needs its memory traffic",
      finder.problem ? " " + page.mark(*finder.problem) : "");
}

}  // namespace

RooflinePoints find_roofline_points(HtmlPage& page) {
  PointFinder finder{page};
  RooflinePoints found{finder.points_of(0)};
  found.advice = roofline_advice(page, finder, found.points);

  std::vector<RooflinePoint> regions;
  for (std::size_t i = 1; i < page.totals.parts.size(); ++i) {
    if (page.totals.parts[i].dimension != Dimension::none) continue;
    for (RooflinePoint& point : finder.points_of(i)) {
      if (point.intensity) regions.push_back(std::move(point));
    }
  }
  std::ranges::stable_sort(regions, std::greater{}, [&](const RooflinePoint& point) {
    const Record* elapsed = page.available(point.part, 0);
    return elapsed == nullptr ? 0 : elapsed->value.number;
  });
  if (regions.size() > most_region_points) {
    found.advice += fmt::format(" Only the {} longest regions are drawn.", most_region_points);
    regions.resize(most_region_points);
  }
  found.points.insert(found.points.end(), regions.begin(), regions.end());
  return found;
}

}  // namespace pm
