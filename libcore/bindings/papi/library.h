// What the files behind papi.h share: results, the library's state, and events' names.
#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <string_view>

#include "papi.h"
#include "pm/error.h"

namespace pm::papi {

// Ends a call with one of PAPI's results.
struct Failure {
  int result = PAPI_EMISC;
  // For PAPI_perror().
  std::string cause;
};

inline void require(bool holds, int otherwise) {
  if (!holds) throw Failure{otherwise};
}

// For a catch block. It keeps the failure for PAPI_perror(), and gives its result.
int result_of_exception() noexcept;
void require_initialized();

// Runs the body of a call that needs PAPI_library_init(). A body without a result gives PAPI_OK.
template <typename Body>
int call(const Body& body) noexcept {
  try {
    require_initialized();
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return PAPI_OK;
    } else {
      return static_cast<int>(body());
    }
  } catch (...) {
    return result_of_exception();
  }
}

template <typename Type>
Type& given(Type* pointer) {
  if (pointer == nullptr) throw Failure{PAPI_EINVAL};
  return *pointer;
}

// Cuts the text to the room.
inline void copy_text(std::string_view text, char* to, std::size_t room) {
  to[text.copy(to, room - 1)] = '\0';
}
template <std::size_t Room>
void copy_text(std::string_view text, char (&to)[Room]) {  // NOLINT(*-avoid-c-arrays)
  copy_text(text, static_cast<char*>(to), Room);
}

// The program can call PAPI until it has ended, so what the calls share is never destroyed.
template <typename Type>
Type& shared() {
  static Type& object = *new Type{};
  return object;
}

// Holds the lock on all that threads share. A fork waits for it. Its holder may take it again.
std::unique_lock<std::recursive_mutex> lock_library();

struct Settings {
  int domain = PAPI_DOM_USER;
  int granularity = PAPI_GRN_THR;
  int debug_level = PAPI_QUIET;
  bool is_disabled = false;
  unsigned long (*id_of_thread)() = nullptr;
};

// Both throw Failure for what pm does not know.
int code_of(const std::string& name);
std::string name_of(int code);

// For PAPI_shutdown().
void forget_event_sets();
void forget_threads();

}  // namespace pm::papi
