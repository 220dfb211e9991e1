// Registering, looking up, listing and listening to application counters, for C.
#include <algorithm>
#include <cerrno>

#include "base/escape.h"
#include "base/text.h"
#include "bindings/c/guard.h"
#include "bindings/own_report/program_start.h"
#include "os/library_lock.h"
#include "pm/error.h"
#include "runtime/counters/listeners.h"
#include "runtime/counters/registry.h"

namespace pm {
namespace {

using Names = std::span<const char* const>;

[[noreturn]] void refuse_choice(const std::string& wrong, Names names) {
  throw UsageError{wrong, "choose from " + join({names.begin(), names.end()}, ", ")};
}

std::size_t chosen(int id, Names names, const char* what) {
  if (id < 0 || static_cast<std::size_t>(id) >= names.size())
    refuse_choice(fmt::format("no {} has the id {}", what, id), names);
  return static_cast<std::size_t>(id);
}

CounterScope scope_with_id(int id) {
  return static_cast<CounterScope>(chosen(id, counter_scope_names, "scope"));
}
CounterType type_with_id(int id) {
  return static_cast<CounterType>(chosen(id, counter_type_names, "type"));
}

int id_of_choice(const char* name, Names names, const char* what) noexcept {
  return guarded([&] {
    const auto found = std::ranges::find(names, lowercase(trim(given(name, "the name"))));
    if (found == names.end())
      refuse_choice(fmt::format("no {} is named '{:.80}'", what, name), names);
    return static_cast<int>(found - names.begin());
  });
}

int register_for_c(int scope, const char* name, int type, const char* help,
                   CounterUse use) noexcept {
  return guarded([&] {
    start_program();
    return register_counter(scope_with_id(scope), given(name, "the counter's name"),
                            type_with_id(type), help == nullptr ? "" : help, use);
  });
}

std::vector<int> ids_in_scope(int scope) {
  const LibraryLock lock;
  return counters_of_scope(scope_with_id(scope));
}

}  // namespace
}  // namespace pm

using pm::counter_with_id;
using pm::given;
using pm::guarded;
using pm::guarded_text;

int pm_counter_register(int scope, const char* name, int type, const char* help) noexcept {
  return pm::register_for_c(scope, name, type, help, pm::CounterUse::total);
}

int pm_counter_register_level(int scope, const char* name, int type, const char* help) noexcept {
  return pm::register_for_c(scope, name, type, help, pm::CounterUse::level);
}

int pm_codelet_register(const char* name) noexcept {
  return guarded([&] { return pm::register_codelet(given(name, "the codelet's name")); });
}

int pm_counter_scope_name_to_id(const char* name) noexcept {
  return pm::id_of_choice(name, pm::counter_scope_names, "scope");
}

const char* pm_counter_scope_id_to_name(int scope) noexcept {
  return guarded_text([&] { return name_of(pm::scope_with_id(scope)); });
}

int pm_counter_type_name_to_id(const char* name) noexcept {
  return pm::id_of_choice(name, pm::counter_type_names, "type");
}

const char* pm_counter_type_id_to_name(int type) noexcept {
  return guarded_text([&] { return name_of(pm::type_with_id(type)); });
}

int pm_counter_name_to_id(const char* name) noexcept {
  return guarded([&] { return pm::counter_named(given(name, "the name")).id; });
}

const char* pm_counter_id_to_name(int id) noexcept {
  return guarded_text([&] { return counter_with_id(id).name.c_str(); });
}

int pm_counter_count(int scope) noexcept {
  return guarded([&] {
    const pm::LibraryLock lock;
    return static_cast<int>(counters_of_scope(pm::scope_with_id(scope)).size());
  });
}

int pm_counter_nth_to_id(int scope, int nth) noexcept {
  return guarded([&] {
    const pm::LibraryLock lock;
    const std::vector<int>& ids = counters_of_scope(pm::scope_with_id(scope));
    if (nth >= 0 && static_cast<std::size_t>(nth) < ids.size())
      return ids[static_cast<std::size_t>(nth)];
    throw pm::UsageError{fmt::format("the scope has no counter {}", nth),
                         fmt::format("it has {}, numbered from 0", ids.size())};
  });
}

int pm_counter_scope_of(int id) noexcept {
  return guarded([&] { return static_cast<int>(counter_with_id(id).scope); });
}

int pm_counter_type_of(int id) noexcept {
  return guarded([&] { return static_cast<int>(counter_with_id(id).type); });
}

const char* pm_counter_help(int id) noexcept {
  return guarded_text([&] { return counter_with_id(id).help.c_str(); });
}

int pm_counter_list(FILE* stream, int scope) noexcept {
  const pm::NoCancellation no_cancellation;
  return guarded([&] {
    std::string text;
    for (const int id : pm::ids_in_scope(scope)) {
      const pm::CounterDescription& counter = counter_with_id(id);
      text += fmt::format("{:4}  {:11}  {:6}  {:24}  {}\n", id, name_of(counter.scope),
                          name_of(counter.type), pm::printable(counter.name),
                          pm::printable(counter.help));
    }
    if (std::fputs(text.c_str(), given(stream, "the stream")) < 0)
      throw pm::Error{"cannot write the list of counters: " + pm::error_text(errno)};
    return PM_OK;
  });
}

int pm_counter_list_all(FILE* stream) noexcept {
  for (const int scope : {PM_COUNTER_GLOBAL, PM_COUNTER_PER_WORKER, PM_COUNTER_PER_CODELET}) {
    if (const int status = pm_counter_list(stream, scope); status < 0) return status;
  }
  return PM_OK;
}

int pm_counter_listen(const int* ids, int count, pm_counter_listener listener,
                      void* context) noexcept {
  return guarded([&] {
    if (count <= 0) throw pm::UsageError{"a listener needs at least one counter"};
    return pm::add_listener({given(ids, "the array of ids"), static_cast<std::size_t>(count)},
                            given(listener, "the listener"), context);
  });
}

int pm_counter_unlisten(int handle) noexcept {
  return guarded([&] {
    pm::remove_listener(handle);
    return PM_OK;
  });
}

int pm_counter_publish(int scope, int index) noexcept {
  return guarded([&] {
    call_listeners(pm::scope_with_id(scope), index);
    return PM_OK;
  });
}
