// Adds a timeline's intervals up, for each definition and part, as they come.
#pragma once

#include <map>
#include <tuple>

#include "model/result.h"

namespace pm {

class RunningTotals {
 public:
  // Takes the records of the definitions in `sums`, and forgets the threads that the record set
  // lacks.
  void add(const Header& header, const RecordSet& interval, const std::vector<bool>& sums);

  // The sum up to and including a record of the latest interval. Only an application's counter can
  // fall. The sum is an estimate once any interval was one, or had no value.
  [[nodiscard]] Value so_far(const RecordSet& interval, const Record& record) const;
  // A record of the totals, unless that is less than what so_far() has given.
  [[nodiscard]] Value at_end(const RecordSet& totals, const Record& record) const;

 private:
  using Key = std::tuple<Dimension, std::optional<int>, std::optional<double>, std::size_t>;
  struct Running {
    Number sum = 0;
    Number highest = 0;
    // Of all intervals, and their covered shares.
    double seconds = 0;
    double covered_seconds = 0;
    bool estimated = false;
    bool may_fall = false;
    Duration seen_at{};
  };

  static Key key_of(const RecordSet& record_set, const Record& record);

  std::map<Key, Running> running_;
};

}  // namespace pm
