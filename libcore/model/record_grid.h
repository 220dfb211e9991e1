// Finds a record set's records by part and definition, in memory that grows only with the records.
#pragma once

#include <set>
#include <span>

#include "model/result.h"

namespace pm {

class RecordGrid {
 public:
  // The records of one part, in the order of their definitions.
  struct PartRecords {
    std::span<const Record* const> records;

    // Null if the part has none for the definition.
    const Record* operator[](std::size_t definition) const;
  };

  explicit RecordGrid(const RecordSet& record_set);

  // The number of parts.
  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  PartRecords operator[](std::size_t part) const {
    return {std::span{records_}.subspan(starts_[part], starts_[part + 1] - starts_[part])};
  }

  // Those that one of the parts has a record for.
  [[nodiscard]] std::set<std::size_t> definitions_of(std::span<const std::size_t> parts) const;
  // Whether a table of the parts with that many columns would be large and nearly empty. A report
  // then lists each part's values, so that it too grows only with the records.
  [[nodiscard]] bool is_sparse(std::span<const std::size_t> parts, std::size_t columns) const;

 private:
  // By part, and then by definition.
  std::vector<const Record*> records_;
  // Where each part's records begin, and at last where they all end.
  std::vector<std::size_t> starts_;
};

// As RecordGrid::is_sparse(), for any table.
inline bool is_sparse_table(std::size_t cells, std::size_t values) {
  return cells > 10'000 && cells > 16 * values;
}

}  // namespace pm
