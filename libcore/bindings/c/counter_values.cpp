// Changing and getting application counters, for C.
#include <limits>

#include "base/text.h"
#include "bindings/c/guard.h"
#include "pm/error.h"
#include "runtime/counters/thread_cells.h"
#include "runtime/regions/program_regions.h"

namespace pm {
namespace {

// No caller's index may pass for the absence of one.
int explicit_index(int index) { return index == no_index ? no_index - 1 : index; }

// Its arguments are in registers, so that its callers need no frame.
[[gnu::noinline]] int change_with_checks(int id, int index, CounterType type, CounterChange change,
                                         std::uint64_t operand) noexcept {
  return guarded([&] {
    change_slowly({id, index, type, change}, operand);
    if (thread_recorder != nullptr) thread_recorder->follow_new_cells();
    return PM_OK;
  });
}

template <typename T>
[[gnu::always_inline]] inline int change_value(CounterAccess access, T value) {
  using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
  const auto operand = std::bit_cast<std::uint64_t>(static_cast<Wide>(value));
  return change_quickly(access, operand)
             ? PM_OK
             : change_with_checks(access.id, access.index, access.type, access.change, operand);
}

template <typename T>
int get_value(int id, int index, CounterType type, T* value) noexcept {
  return guarded([&] {
    check_counter_access(id, index, type);
    const long double number = counter_value(id, index);
    using Limits = std::numeric_limits<T>;
    if (Limits::is_integer && (number < Limits::min() || number > Limits::max())) {
      throw Error{
          fmt::format("the counter '{}' has outgrown {}", counter_with_id(id).name, name_of(type)),
          "give it a wider type"};
    }
    *given(value, "the place for the value") = static_cast<T>(number);
    return PM_OK;
  });
}

}  // namespace
}  // namespace pm

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PM_DEFINE_CHANGE(VERB, NAME, T, TYPE)                                                    \
  int pm_counter_##VERB##_##NAME(int id, T value) noexcept {                                     \
    return pm::change_value({id, pm::no_index, pm::CounterType::TYPE, pm::CounterChange::VERB},  \
                            value);                                                              \
  }                                                                                              \
  int pm_counter_##VERB##_##NAME##_at(int id, int index, T value) noexcept {                     \
    return pm::change_value(                                                                     \
        {id, pm::explicit_index(index), pm::CounterType::TYPE, pm::CounterChange::VERB}, value); \
  }
#define PM_DEFINE_ACCESS(NAME, T, TYPE)                                                \
  PM_DEFINE_CHANGE(add, NAME, T, TYPE)                                                 \
  PM_DEFINE_CHANGE(set, NAME, T, TYPE)                                                 \
  PM_DEFINE_CHANGE(max, NAME, T, TYPE)                                                 \
  int pm_counter_get_##NAME(int id, T* value) noexcept {                               \
    return pm::get_value(id, pm::no_index, pm::CounterType::TYPE, value);              \
  }                                                                                    \
  int pm_counter_get_##NAME##_at(int id, int index, T* value) noexcept {               \
    return pm::get_value(id, pm::explicit_index(index), pm::CounterType::TYPE, value); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
PM_DEFINE_ACCESS(int32, int32_t, int32)
PM_DEFINE_ACCESS(int64, int64_t, int64)
PM_DEFINE_ACCESS(float, float, single)
PM_DEFINE_ACCESS(double, double, real)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
