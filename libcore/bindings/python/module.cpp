// The extension module pm._native, under the Python package in pm/.
#include "parts.h"
#include "pm/error.h"
#include "pm/pm.h"
#include "pm/suggest.h"

namespace pm::python {
namespace {

void raise_as(const char* type_name, const Error& error) {
  const py::object type = py::module_::import("pm._errors").attr(type_name);
  PyErr_SetObject(type.ptr(), type(error.what(), error.remedy()).ptr());
}

void translate_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const UsageError& error) {
    raise_as("UsageError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(translate_error);
  module.attr("version") = pm_version();
  module.def("did_you_mean", did_you_mean);
  add_regions(module);
  add_event_sets(module);
  add_counters(module);
  add_machine(module);
}

}  // namespace pm::python
