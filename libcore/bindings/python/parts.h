// The parts of Python's pm._native. pm/_native.pyi describes what they add.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <future>

namespace pm::python {

namespace py = pybind11;

void add_regions(py::module_& module);
void add_event_sets(py::module_& module);
void add_counters(py::module_& module);
void add_machine(py::module_& module);

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding it. In the
// destructor of py::gil_scoped_release, that would abort the program.
template <typename Work>
auto without_gil(Work work) {
  std::packaged_task<decltype(work())()> task{work};
  auto outcome = task.get_future();
  PyThreadState* thread = PyEval_SaveThread();
  task();
  PyEval_RestoreThread(thread);
  return outcome.get();
}

}  // namespace pm::python
