// Keeps exceptions on this side of likwid.h.
#pragma once

#include <cstdio>

#include "likwid.h"
#include "pm/error.h"

namespace pm::likwid {

// The program can call LIKWID until it has ended, so what the calls share is never destroyed.
template <typename Type>
Type& shared() {
  static Type& object = *new Type{};
  return object;
}

// As in LIKWID, a failure is also printed, since the result cannot say why.
template <typename Result, typename Body>
Result call(Result on_failure, const Body& body) noexcept {
  try {
    return static_cast<Result>(body());
  } catch (const Error& error) {
    std::fprintf(stderr, "likwid (pm): %s%s%s\n", error.what(), error.remedy().empty() ? "" : "; ",
                 error.remedy().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "likwid (pm): %s\n", error.what());
  }
  return on_failure;
}

}  // namespace pm::likwid
