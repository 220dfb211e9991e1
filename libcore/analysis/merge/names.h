// The names of all of a job's ranks: which values the ranks of a host share, and how metrics follow
// from merged events.
#pragma once

#include "metrics/formula/formula.h"
#include "model/whole_result.h"

namespace pm {

// What a value comes from. Time is neither, and a metric can be both.
struct Sharing {
  // The value counts what only this rank did.
  bool own = false;
  // The value counts what other ranks of the host may have counted too, such as a socket.
  bool shared = false;

  bool operator==(const Sharing&) const = default;
};

class SharingTable {
 public:
  explicit SharingTable(const Header& header);

  [[nodiscard]] Sharing of(std::size_t definition, const Part& part) const {
    return (part.region.empty() ? outside_regions_ : in_regions_)[definition];
  }

 private:
  std::vector<Sharing> outside_regions_;
  std::vector<Sharing> in_regions_;
};

class JobNames {
 public:
  // The position of each of the header's definitions in header().
  std::vector<std::size_t> add(const Header& header, const SharingTable& sharing);
  // After the last add().
  void finish();

  [[nodiscard]] const Header& header() const { return names_.header; }
  // False for events, and for quantities that each kind of CPU has its own formula for.
  [[nodiscard]] bool is_computed(std::size_t definition) const;

  // A part's records, by definition. Replaces the values of its metrics, and of names that the
  // ranks disagree on.
  void complete(std::map<std::size_t, Record>& records, bool several_hosts) const;

 private:
  struct State {
    // Whether its definition is from a rank on which it could have a value.
    bool settled = false;
    Sharing sharing;
    bool formulas_differ = false;
    bool meanings_differ = false;
    std::optional<Formula> formula;
    // In the order of evaluation, which has operands first.
    std::size_t position = 0;
  };

  [[nodiscard]] Value operand_value(const Definition& metric, const std::string& name,
                                    const std::map<std::size_t, Record>& records,
                                    bool several_hosts) const;

  HeaderUnion names_;
  std::vector<State> states_;
};

}  // namespace pm
