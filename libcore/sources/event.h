// An event whose name has been resolved.
#pragma once

#include <any>
#include <optional>
#include <string>
#include <vector>

#include "model/source_traits.h"

namespace pm {

// Events that are to be counted over the same time.
struct Grouping {
  int id = 0;
  // Whether they may be split up if they do not fit the PMU together.
  bool weak = false;
};

struct Event {
  // As the user typed it.
  std::string name;
  // The standard spelling of a well-known event: "cycles:u" for "CPU-CYCLES:u". Else empty.
  std::string canonical;
  const SourceTraits* source = &source_traits::unknown;
  // A base unit, or empty for a count.
  std::string unit;
  // Units per raw count.
  double scale = 1;
  Aggregate aggregate = Aggregate::sum;
  // For a level of a whole GPU, such as its temperature: how those of several GPUs combine.
  std::optional<Aggregate> over_devices;
  Scope scope = Scope::target;
  // Whether it has a value for each socket, though its scope is the machine.
  bool has_socket_parts = false;
  std::optional<Grouping> grouping;
  // In which run of the command it is counted.
  std::size_t pass = 0;
  // Nobody asked for it by name.
  bool by_default = false;
  // It is left out of intervals.
  bool total_only = false;
  // On a hybrid CPU: it counts on one kind of core, and so is zero on the others.
  bool zero_elsewhere = false;
  // An event of another source that gives the same quantity, for when this one cannot be counted.
  std::string fallback;
  // It is such a fallback, under the name of the event that it replaces.
  bool is_fallback = false;
  // It is whole only if each thread of a command is read as it exits.
  bool needs_thread_exits = false;
  // Only pm itself uses it, so it is not reported, and must cost next to nothing.
  bool is_evidence = false;
  // The source's own encoding.
  std::any detail;
  // What to bear in mind about its value.
  std::string caveat;

  bool user_only = false;
  // In a virtual machine: its counter has run, and has read zero so far.
  bool may_be_filtered = false;
  std::optional<Problem> problem;

  [[nodiscard]] bool adds_up_by_socket() const {
    return (scope == Scope::socket || has_socket_parts) && aggregate == Aggregate::sum;
  }
};

using Events = std::vector<Event>;

}  // namespace pm
