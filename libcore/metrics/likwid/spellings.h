// What the files of groups/likwid say about LIKWID's names for a CPU's events and uncore boxes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "sources/machine.h"

namespace pm {

// An uncore counter such as MBOX3C0.
struct LikwidBox {
  // MBOX, and its entry in the file.
  std::string_view name;
  const Json* kind = nullptr;
  // The 3 of MBOX3C0; nothing if the counter, like DFC1, stands for all units of its kind.
  std::optional<std::uint64_t> number;
};

class LikwidSpellings {
 public:
  explicit LikwidSpellings(Machine& machine);

  // An event outside the boxes. Null if there is none.
  [[nodiscard]] const Json& event(std::string_view name) const;
  [[nodiscard]] std::optional<LikwidBox> box_of_counter(std::string_view counter) const;
  // The first kind of box that has the event, with all its units.
  [[nodiscard]] std::optional<LikwidBox> box_of_event(std::string_view name) const;

 private:
  // The CPU's own file, and then those that it extends.
  std::vector<const Json*> files_;
};

// An event's entry among the "events" of a file or a box. Null if there is none.
const Json& find_likwid_spelling(const Json& owner, std::string_view name);

// Those of a kind's PMUs that are the box; none if the machine lacks it.
std::vector<const Pmu*> pmus_of_box(const LikwidBox& box, Machine& machine);

}  // namespace pm
