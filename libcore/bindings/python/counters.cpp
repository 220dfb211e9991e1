// Application counters for Python.
#include <optional>

#include "parts.h"
#include "pm/counter.h"

namespace pm::python {
namespace {

int checked_id(int id) {
  if (id < 0) throw UsageError{pm_last_error()};
  return id;
}

template <typename T>
void add_counter_type(py::module_& module, const char* type_name) {
  using Counter = AppCounter<T>;
  using Index = std::optional<int>;
  py::class_<Counter>{module, type_name, py::module_local{}}
      .def(py::init([](const std::string& scope_name, const std::string& name,
                       const std::string& help, bool is_level) {
        const auto scope = static_cast<pm_counter_scope>(
            checked_id(pm_counter_scope_name_to_id(scope_name.c_str())));
        return is_level ? Counter::level(scope, name, help) : Counter{scope, name, help};
      }))
      .def("add", [](const Counter& counter, T amount,
                     Index at) { at ? counter.add_at(*at, amount) : counter.add(amount); })
      .def("set", [](const Counter& counter, T value,
                     Index at) { at ? counter.set_at(*at, value) : counter.set(value); })
      .def("max", [](const Counter& counter, T value,
                     Index at) { at ? counter.max_at(*at, value) : counter.max(value); })
      .def("value", [](const Counter& counter, Index at) {
        return at ? counter.value_at(*at) : counter.value();
      });
}

}  // namespace

void add_counters(py::module_& module) {
  add_counter_type<std::int64_t>(module, "IntCounter");
  add_counter_type<double>(module, "FloatCounter");
  module.def("codelet",
             [](const std::string& name) { return checked_id(pm_codelet_register(name.c_str())); });
}

}  // namespace pm::python
