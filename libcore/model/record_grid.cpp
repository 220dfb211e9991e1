#include "model/record_grid.h"

#include <algorithm>
#include <numeric>

namespace pm {

const Record* RecordGrid::PartRecords::operator[](std::size_t definition) const {
  const auto found = std::ranges::lower_bound(records, definition, {}, &Record::definition);
  return found != records.end() && (*found)->definition == definition ? *found : nullptr;
}

RecordGrid::RecordGrid(const RecordSet& record_set) : starts_(record_set.parts.size() + 1) {
  records_.reserve(record_set.records.size());
  for (const Record& record : record_set.records) {
    records_.push_back(&record);
    ++starts_[record.part + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  const auto place = [](const Record* each) { return std::pair{each->part, each->definition}; };
  // A measurement's records are in this order already.
  if (!std::ranges::is_sorted(records_, {}, place)) std::ranges::stable_sort(records_, {}, place);
}

std::set<std::size_t> RecordGrid::definitions_of(std::span<const std::size_t> parts) const {
  std::set<std::size_t> definitions;
  for (const std::size_t part : parts) {
    for (const Record* record : (*this)[part].records) definitions.insert(record->definition);
  }
  return definitions;
}

bool RecordGrid::is_sparse(std::span<const std::size_t> parts, std::size_t columns) const {
  std::size_t values = 0;
  for (const std::size_t part : parts) values += (*this)[part].records.size();
  return is_sparse_table(parts.size() * columns, values);
}

}  // namespace pm
