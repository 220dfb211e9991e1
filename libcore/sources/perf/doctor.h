// Checks what stands between this user and the machine's counters.
#pragma once

#include <string>
#include <vector>

#include "sources/machine.h"

namespace pm {

struct Finding {
  std::string name;
  // Whether it keeps something from being counted.
  bool limits = false;
  std::string detail;
  // A command, where one exists.
  std::string fix;
};

std::vector<Finding> examine_machine(Machine& machine);

}  // namespace pm
