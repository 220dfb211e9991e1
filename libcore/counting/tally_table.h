// The tallies of every event for every part of the target.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "counting/tally.h"
#include "model/result.h"
#include "topology/topology.h"

namespace pm {

// Says which part an observation belongs to.
class Partition {
 public:
  // A split by core, socket or node needs the topology, as do socket-wide events under any split.
  Partition(Dimension split, const Topology* topology) : split_{split}, topology_{topology} {}

  // Nothing if it belongs only to the total.
  [[nodiscard]] std::optional<Part> part_of(const Place& place, Scope scope) const;

 private:
  Dimension split_;
  const Topology* topology_;
};

class TallyTable {
 public:
  struct Row {
    Part part;
    // By event; empty where the part has no observation.
    std::vector<std::optional<Tally>> tallies;
  };
  // Totals first, and several threads after the single ones.
  using Key = std::pair<Dimension, unsigned>;

  explicit TallyTable(std::size_t events);

  // The observations are of one time.
  void add(const Observations& observations, const Events& events, const Partition& partition);
  void append(const TallyTable& later, const Events& events, Duration length);
  // Drops the rows of the threads that `latest` lacks.
  void keep_threads_of(const TallyTable& latest);
  // Takes all of `whole`'s tallies for each event that it has any for.
  void replace(const TallyTable& whole);

  [[nodiscard]] const std::map<Key, Row>& rows() const { return rows_; }

 private:
  Row& row(const Part& part);

  std::size_t events_;
  std::map<Key, Row> rows_;
};

}  // namespace pm
