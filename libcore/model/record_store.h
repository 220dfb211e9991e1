// Keeps many intervals or runs, at 32 bytes a record. A forked command does not inherit this
// memory, so earlier runs do not count towards the peak memory of later ones.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <tuple>

#include "model/result.h"
#include "os/unforked_memory.h"

namespace pm {

// What makes two parts the same one. A name only counts where there is no number. A process's
// start tells it from another with its id.
using PartKey =
    std::tuple<Dimension, std::optional<int>, std::string, std::string, std::optional<double>>;
PartKey key_of(const Part& part);

// Puts the parts in the order that RecordSet asks for, with any outer region that is missing.
void arrange_parts(RecordSet& record_set);

class RecordStore {
 public:
  // A number for the part with its labels, for add().
  std::size_t intern(const Part& part);
  [[nodiscard]] const Part& part(std::size_t number) const { return parts_[number]; }
  // A copy that lives as long as the store, for Record::warning.
  const Warning* intern(const std::string& warning, Warning::Code code);
  const Warning* intern(const Warning* warning) {
    return warning == nullptr ? nullptr : intern(warning->text, warning->code);
  }

  // `where` gives only the interval and the run, and `record.part` comes from intern(). The
  // record's spread and baseline are not kept.
  void add(const RecordSet& where, const Record& record);

  // In order of run and time. Each definition becomes `definitions[it]`, unless that is empty.
  void for_each(const std::vector<std::size_t>& definitions,
                const std::function<void(RecordSet&&)>& take) const;
  // Empty if the run has no record.
  [[nodiscard]] RecordSet run(std::size_t number,
                              const std::vector<std::size_t>& definitions) const;
  // For records whose parts come from intern().
  void resolve_parts(RecordSet& record_set) const;

  [[nodiscard]] std::optional<Interval> first_interval() const;

 private:
  struct Packed {
    // number + rest is exact for any 64-bit integer.
    double number;
    float rest;
    std::uint32_t definition;
    double coverage;
    std::uint32_t part;
    std::uint32_t state;
  };
  struct State {
    Status status;
    std::shared_ptr<const Problem> problem;
    const Warning* warning;
  };
  struct Stored {
    std::optional<Interval> interval;
    std::pmr::vector<Packed> records;
  };

  std::uint32_t state_of(const Record& record);
  [[nodiscard]] RecordSet unpacked(const Stored& stored,
                                   const std::vector<std::size_t>& definitions) const;

  std::pmr::unsynchronized_pool_resource pool_{unforked_memory()};
  std::pmr::map<std::pair<std::size_t, Duration>, Stored> record_sets_{&pool_};
  // The second of the pair has only the labels.
  std::map<std::pair<PartKey, Part>, std::size_t> part_numbers_;
  std::vector<Part> parts_{1};
  std::map<std::tuple<Status, std::string, std::string, const Warning*>, std::uint32_t, std::less<>>
      state_numbers_;
  std::vector<State> states_{{Status::counted, nullptr, nullptr}};
  std::map<std::pair<std::string, Warning::Code>, Warning> warnings_;
};

}  // namespace pm
