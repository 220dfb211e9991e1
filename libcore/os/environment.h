// The process's environment.
#pragma once

#include <cstdlib>
#include <string>

namespace pm {

// Empty if the variable is not set.
inline std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace pm
