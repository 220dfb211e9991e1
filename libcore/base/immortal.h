// For static objects that a report at exit, or a thread that outlives main(), may still use.
#pragma once

#include <utility>

namespace pm {

template <typename T>
T& immortal(T value) {
  return *new T(std::move(value));
}

}  // namespace pm
