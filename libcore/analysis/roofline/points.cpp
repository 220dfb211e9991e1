#include "analysis/roofline/points.h"

#include <algorithm>

#include "base/text.h"
#include "model/stated.h"

namespace pm {
namespace {

using ValueNames = std::initializer_list<const char*>;

struct PrecisionNames {
  const char* words;
  const char* peak;
  ValueNames operations;
  const char* rate;
  const char* intensity;
};
// Operations of unknown precision are bounded only by the higher peak.
constexpr std::array<PrecisionNames, 3> precision_names{
    {{"double precision",
      "flops.dp",
      {"flops.dp", "PAPI_DP_OPS", "dp_operations", "app::flops.dp"},
      "dp_rate",
      "arithmetic_intensity"},
     {"single precision",
      "flops.sp",
      {"flops.sp", "PAPI_SP_OPS", "sp_operations", "app::flops.sp"},
      "sp_rate",
      "sp_intensity"},
     {"any precision",
      "flops.sp",
      {"flops", "PAPI_FP_OPS", "any_precision_operations", "app::flops"},
      "any_precision_rate",
      "any_precision_intensity"}}};

// By definition: whether it is an application counter, or is computed from one.
std::vector<bool> stated_definitions(const Header& header) {
  std::vector<bool> stated;
  for (const Definition& each : header.definitions) {
    stated.push_back(each.group == stated_group || each.traits().is_program_defined ||
                     each.name.starts_with("app::") ||
                     std::ranges::any_of(each.operands, [&](std::size_t operand) {
                       return operand < stated.size() && stated[operand];
                     }));
  }
  return stated;
}

class PointFinder {
 public:
  PointFinder(const Header& header, const RecordSet& totals, const RecordGrid& grid)
      : header_{header}, totals_{totals}, grid_{grid}, stated_{stated_definitions(header)} {}

  RooflinePoints find() {
    add_points();
    const Found traffic = bytes();
    found_.has_no_traffic = traffic && traffic->value.number == 0;
    for (part_ = 1; part_ < totals_.parts.size(); ++part_) {
      if (totals_.parts[part_].dimension == Dimension::none) add_points();
    }
    return std::move(found_);
  }

 private:
  struct Figure {
    Value value;
    bool is_stated = false;
  };
  using Found = std::optional<Figure>;

  // A precision without operations has a point only if no other has one.
  void add_points() {
    is_doubtful_ = false;
    std::vector<RooflinePoint> points;
    std::optional<RooflinePoint> at_zero;
    for (const PrecisionNames& names : precision_names) {
      if (&names == &precision_names.back() && !points.empty()) break;
      const auto point = point_of(names);
      if (point && point->rate.number > 0) points.push_back(*point);
      if (point && point->rate.number == 0 && !at_zero) at_zero = point;
    }
    if (points.empty() && at_zero) points.push_back(*at_zero);
    if (points.empty() && is_doubtful_ && part_ > 0) found_.doubtful_parts.push_back(part_);
    std::ranges::move(points, std::back_inserter(found_.points));
  }

  std::optional<RooflinePoint> point_of(const PrecisionNames& names) {
    const Found operations = named(names.operations);
    const Found time = named({"elapsed"});
    // Dividing again would give the same number without its warning.
    if (is_warned(names.rate) || (part_ > 0 && is_warned(names.intensity))) {
      is_doubtful_ = true;
      return std::nullopt;
    }
    const Found rate = best({named({names.rate}), quotient(operations, time)});
    if (!rate) return std::nullopt;
    const Found bandwidth = best({named({"memory_bandwidth"}), quotient(bytes(), time)});
    const Found of_counts = quotient(operations, bytes());
    const Found listed = named({names.intensity});
    // Where only one of the two is stated, the counts give an intensity that has the measured one.
    const Found intensity = best({listed && listed->is_stated ? Found{} : listed, of_counts, listed,
                                  quotient(rate, bandwidth)});
    RooflinePoint point{.part = part_,
                        .precision = names.words,
                        .peak_name = names.peak,
                        .rate = rate->value,
                        .is_stated = rate->is_stated || (intensity && intensity->is_stated),
                        .threads = totals_.parts[part_].threads};
    if (intensity) point.intensity = intensity->value;
    if (bandwidth) point.bandwidth = bandwidth->value;
    return point;
  }

  // The first that was measured, or else the first that was stated.
  static Found best(const std::vector<Found>& candidates) {
    for (const bool stated : {false, true}) {
      for (const Found& found : candidates) {
        if (found && found->is_stated == stated) return found;
      }
    }
    return std::nullopt;
  }

  std::vector<const Record*> records_named(const std::string& name) {
    const auto [entry, added] = indices_.try_emplace(name);
    for (std::size_t i = 0; added && i < header_.definitions.size(); ++i) {
      if (equal_ignoring_case(header_.definitions[i].name, name)) entry->second.push_back(i);
    }
    std::vector<const Record*> records;
    for (const std::size_t index : entry->second) {
      if (const Record* record = grid_[part_][index]) records.push_back(record);
    }
    return records;
  }

  bool is_warned(const char* name) {
    const auto records = records_named(name);
    const auto first = std::ranges::find_if(records, &Value::available, &Record::value);
    return first != records.end() && (*first)->warning != nullptr;
  }

  Found named(ValueNames names) {
    std::vector<Found> candidates;
    for (const char* name : names) {
      for (const Record* record : records_named(name)) {
        if (record->warning != nullptr) continue;
        if (record->value.available())
          candidates.emplace_back(Figure{record->value, stated_[record->definition]});
        if (part_ == 0 && !found_.problem) found_.problem = record->value.problem;
      }
    }
    return best(candidates);
  }

  Found bytes() {
    const Found read = named({"memory.read_bytes"});
    const Found written = named({"memory.write_bytes"});
    return best({named({"memory.bytes", "memory_volume", "app::memory.bytes"}),
                 read && written
                     ? combine(read->value.number + written->value.number, *read, *written)
                     : Found{}});
  }

  static Figure combine(Number number, const Figure& a, const Figure& b) {
    return {derived(number, a.value, b.value), a.is_stated || b.is_stated};
  }

  static Found quotient(const Found& a, const Found& b) {
    if (!a || !b || b->value.number <= 0) return std::nullopt;
    return combine(a->value.number / b->value.number, *a, *b);
  }

  const Header& header_;
  const RecordSet& totals_;
  const RecordGrid& grid_;
  std::vector<bool> stated_;
  std::map<std::string, std::vector<std::size_t>> indices_;
  std::size_t part_ = 0;
  bool is_doubtful_ = false;
  RooflinePoints found_;
};

}  // namespace

RooflinePoints find_roofline_points(const Header& header, const RecordSet& totals,
                                    const RecordGrid& grid) {
  return PointFinder{header, totals, grid}.find();
}

}  // namespace pm
