// Keeps exceptions on this side of pm.h.
#pragma once

#include <string_view>

#include "pm/pm.h"

namespace pm {

// Both set what pm_last_error() gives. The second is for a catch block.
int fail_call(int status, std::string_view message) noexcept;
int fail_call_by_exception() noexcept;

template <typename Body>
int guarded(const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    return fail_call_by_exception();
  }
}

template <typename Body>
const char* guarded_text(const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    fail_call_by_exception();
    return nullptr;
  }
}

[[noreturn]] void refuse_null(const char* what);

template <typename T>
T* given(T* pointer, const char* what) {
  if (pointer == nullptr) refuse_null(what);
  return pointer;
}

}  // namespace pm
