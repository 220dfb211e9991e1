// The flag that shell completion gets event and group names from.
#pragma once

#include "common/command_line.h"

namespace pm {

class NameCompletion {
 public:
  explicit NameCompletion(Flags flags);

  // Prints the names that were asked for, if any were.
  [[nodiscard]] bool answer() const;

 private:
  std::optional<std::size_t> kind_;
};

}  // namespace pm
