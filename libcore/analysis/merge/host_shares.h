// Values that several ranks of a host may each have counted: those of its sockets, CPUs, GPUs or
// the whole machine. Each such place is taken from one rank, the one that watched it longest.
#pragma once

#include <set>

#include "analysis/merge/names.h"
#include "model/record_store.h"

namespace pm {

// The places that a value covers, sorted. Empty for the whole host.
using Cover = std::vector<std::string>;

class HostShares {
 public:
  // The store holds parts and warnings. It and `covers` serve all hosts, and outlive this.
  HostShares(RecordStore& store, std::set<Cover>& covers) : store_{store}, covers_{covers} {}

  // `positions` are of the result's definitions in the merged header.
  void add(int rank, const WholeResult& result, const SharingTable& sharing,
           const std::vector<std::size_t>& positions);

  // Of the host and its regions, then of its sockets, CPUs and GPUs. Parts are the store's numbers.
  [[nodiscard]] std::vector<Record> records(const Header& header) const;

 private:
  struct PartValue {
    std::size_t part = 0;
    // Its name in a cover, if it has one.
    std::string place;
    Value value;
    const Warning* warning = nullptr;
  };
  // One rank's value for a name, which competes with those of the host's other ranks.
  struct Candidate {
    const Cover* cover = nullptr;
    int rank = 0;
    // How long its rank ran, and the longest of any rank with that cover.
    Number seconds = 0;
    Number longest = 0;
    PartValue whole{.value = unavailable({"the saved results have its parts, but no total"})};
    std::vector<PartValue> pieces;

    // The cover of a value that is wider than the target.
    [[nodiscard]] Cover places(Scope scope, const Header& header) const;
    [[nodiscard]] bool is_better_than(const Candidate& other) const;
  };
  // A region, by the store's number, and a definition.
  using Key = std::pair<std::size_t, std::size_t>;

  void keep(const Key& key, Candidate candidate);
  static std::vector<Value> values_once(const std::vector<const Candidate*>& candidates,
                                        const Definition& definition, const Warning*& warning);
  void add_pieces(const std::vector<const Candidate*>& candidates, std::size_t definition,
                  std::map<std::string, int>& devices, std::vector<Record>& records) const;

  RecordStore& store_;
  std::set<Cover>& covers_;
  // One for each cover.
  std::map<Key, std::vector<Candidate>> candidates_;
};

}  // namespace pm
