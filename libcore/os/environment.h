// The process's environment.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace pm {

// Empty if the variable is not set.
inline std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// As NAME=VALUE.
inline std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.emplace_back(*entry);
  return entries;
}

}  // namespace pm
