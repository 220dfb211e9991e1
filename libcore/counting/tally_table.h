// The tallies of every event for every part of the target.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "counting/tally.h"
#include "model/result.h"
#include "topology/topology.h"

namespace pm {

// Says which part an observation belongs to. Nothing if it belongs only to the total.
using Partition = std::function<std::optional<Part>(const Place&, Scope)>;

// By one dimension, and by the workers, codelets and devices that observations name themselves. A
// split by core, socket or node needs the topology, as do socket-wide events under any split.
Partition partition_by(Dimension split, const Topology* topology = nullptr);
inline std::optional<Part> totals_only(const Place& /*place*/, Scope /*scope*/) {
  return std::nullopt;
}

class TallyTable {
 public:
  struct Row {
    Part part;
    // By event; empty where the part has no observation.
    std::vector<std::optional<Tally>> tallies;
  };
  // Totals first, and several threads after the single ones.
  using Key = std::tuple<Dimension, unsigned, unsigned>;

  explicit TallyTable(std::size_t events);

  // Leaves only the row of totals, empty.
  void clear();
  // The observations are of one time.
  void add(const Observations& observations, const Events& events, const Partition& partition);
  void append(const TallyTable& later, const Events& events, Duration length);
  // Frees `later` row by row, so that a build's thousands of processes are not held twice.
  void append(TallyTable&& later, const Events& events, Duration length);
  // Drops the rows of the threads that `latest` lacks.
  void keep_threads_of(const TallyTable& latest);
  // Takes all of `whole`'s tallies for each event that it has any for.
  void replace(const TallyTable& whole);

  [[nodiscard]] const std::map<Key, Row>& rows() const { return rows_; }
  // An empty tally if the part has no observation of the event.
  [[nodiscard]] const Tally& tally(std::size_t event, const Part& part = {}) const;

 private:
  static Key key_for(const Part& part);
  Row& row(Part part);
  void append(const Row& later, const Events& events, Duration length);

  std::size_t events_;
  std::map<Key, Row> rows_;
};

}  // namespace pm
