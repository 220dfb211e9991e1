// A program's own counter, which pm-stat shows as app::NAME. pm.h has the registry and listeners.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "pm/error.h"
#include "pm/pm.h"

namespace pm {

// T is std::int32_t, std::int64_t, float or double. Any thread may use it. Misuse throws
// UsageError.
template <typename T>
class AppCounter {
 public:
  // A total, until it is set or raised to a maximum.
  AppCounter(pm_counter_scope scope, const std::string& name, const std::string& help = {})
      : id_{checked(pm_counter_register(scope, name.c_str(), type, help.c_str()))} {}
  // A level from the start, for one that goes up and down by adding.
  static AppCounter level(pm_counter_scope scope, const std::string& name,
                          const std::string& help = {}) {
    checked(pm_counter_register_level(scope, name.c_str(), type, help.c_str()));
    return {scope, name, help};
  }

  [[nodiscard]] int id() const { return id_; }

  // NOLINTBEGIN(bugprone-macro-parentheses)
#define PM_CALL(VERB, AT, ...)                                                         \
  if constexpr (type == PM_COUNTER_INT32) checked(VERB##_int32##AT(id_, __VA_ARGS__)); \
  if constexpr (type == PM_COUNTER_INT64) checked(VERB##_int64##AT(id_, __VA_ARGS__)); \
  if constexpr (type == PM_COUNTER_FLOAT) checked(VERB##_float##AT(id_, __VA_ARGS__)); \
  if constexpr (type == PM_COUNTER_DOUBLE) checked(VERB##_double##AT(id_, __VA_ARGS__));
  // NOLINTEND(bugprone-macro-parentheses)

  void add(T amount) const { PM_CALL(pm_counter_add, , amount) }
  void set(T value) const { PM_CALL(pm_counter_set, , value) }
  void max(T value) const { PM_CALL(pm_counter_max, , value) }
  // `index` is a worker's or codelet's number, from 0.
  void add_at(int index, T amount) const { PM_CALL(pm_counter_add, _at, index, amount) }
  void set_at(int index, T value) const { PM_CALL(pm_counter_set, _at, index, value) }
  void max_at(int index, T value) const { PM_CALL(pm_counter_max, _at, index, value) }

  // Of all workers or codelets together.
  [[nodiscard]] T value() const {
    T result{};
    PM_CALL(pm_counter_get, , &result)
    return result;
  }
  [[nodiscard]] T value_at(int index) const {
    T result{};
    PM_CALL(pm_counter_get, _at, index, &result)
    return result;
  }
#undef PM_CALL

 private:
  static constexpr int type = std::is_same_v<T, std::int32_t>   ? PM_COUNTER_INT32
                              : std::is_same_v<T, std::int64_t> ? PM_COUNTER_INT64
                              : std::is_same_v<T, float>        ? PM_COUNTER_FLOAT
                              : std::is_same_v<T, double>       ? PM_COUNTER_DOUBLE
                                                                : -1;
  static_assert(type >= 0, "a counter is of std::int32_t, std::int64_t, float or double");

  static int checked(int result) {
    if (result == PM_ERROR_USAGE) throw UsageError{pm_last_error()};
    if (result < 0) throw Error{pm_last_error()};
    return result;
  }

  int id_;
};

}  // namespace pm
