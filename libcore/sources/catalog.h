// All sources under one namespace of event names.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sources/machine.h"
#include "sources/source.h"

namespace pm {

struct Meters {
  std::vector<std::unique_ptr<Meter>> quick;
  // Those of slow sources, which must not delay the others.
  std::vector<std::unique_ptr<Meter>> slow;
};

class Catalog {
 public:
  explicit Catalog(Machine& machine);

  [[nodiscard]] Machine& machine() const { return machine_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Source>>& sources() const { return sources_; }

  // As Source::resolve, over all of them.
  Events resolve(const std::string& name);

  // Opens each selected event, or else its Event::fallback, or sets its problem. The meters must
  // not outlive this catalog. `notes` says which fallbacks count, and why.
  Meters open(Events& events, std::vector<std::size_t> selected, const Target& target,
              Notes& notes);

  // False for an account that the target's cgroup does not keep, which is known before counting.
  bool can_count(const std::string& name, const Target& target);

  // Every known name and alias, for suggestions and shell completion.
  std::vector<std::string> names(bool everything);

 private:
  Event fall_back(Event& event);
  void open_selected(Events& events, const std::vector<std::size_t>& selected, const Target& target,
                     Meters& meters);

  Machine& machine_;
  std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace pm
