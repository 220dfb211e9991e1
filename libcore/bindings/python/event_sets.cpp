// Event sets for Python. Reads keep the GIL: the wait to get it back would be counted, and it keeps
// two threads from using one set at once.
#include "parts.h"
#include "pm/event_set.h"

namespace pm::python {
namespace {

py::object number_of(const EventValue& value, const std::string& unit) {
  if (!value.available()) return py::none{};
  const bool counts_things = unit.empty() || unit == "B";
  if (counts_things && static_cast<double>(value.count()) == value.number())
    return py::int_{value.count()};
  return py::float_{value.number()};
}

// With the fields of pm-stat's records.
py::list records_of(const EventSet& set, const EventValues& values) {
  using namespace py::literals;
  py::list records;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const EventValue value = values[i];
    const char* status = value.estimated() ? "estimated" : "counted";
    records.append(py::dict{"name"_a = set.name(i), "value"_a = number_of(value, set.unit(i)),
                            "unit"_a = set.unit(i), "coverage"_a = value.coverage(),
                            "status"_a = value.available() ? status : "unavailable",
                            "reason"_a = value.reason(), "user_only"_a = set.user_only(i)});
  }
  return records;
}

}  // namespace

void add_event_sets(py::module_& module) {
  py::class_<EventSet>{module, "EventSet", py::module_local{}}
      .def_static(
          "for_thread",
          [](const std::string& names) { return without_gil([&] { return EventSet{names}; }); })
      .def_static("for_process",
                  [](const std::string& names, int pid) {
                    return without_gil([&] { return EventSet::for_process(names, pid); });
                  })
      .def_static("for_cpus",
                  [](const std::string& names, const std::string& cpus) {
                    return without_gil([&] { return EventSet::for_cpus(names, cpus); });
                  })
      .def("start", &EventSet::start)
      .def("read", [](EventSet& set) { return records_of(set, set.read()); })
      .def("stop", [](EventSet& set) { return records_of(set, set.stop()); })
      .def("close", [](EventSet& set) {
        // The kernel can take tens of milliseconds to close a tracepoint.
        EventSet taken = std::move(set);
        without_gil([&] { const EventSet closed = std::move(taken); });
      });
}

}  // namespace pm::python
