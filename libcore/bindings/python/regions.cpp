// Regions for Python. They use Python's own interface, since the three calls of a `with` would
// cost over a microsecond through pybind11.
#include <array>

#include "parts.h"
#include "pm/pm.h"

namespace pm::python {
namespace {

// It has no other state, so threads can share it and it can be entered recursively.
struct RegionObject {
  PyObject header;
  PyObject* name;
  // The UTF-8 form that `name` owns.
  const char* text;
};

RegionObject& region_object(PyObject* self) { return *reinterpret_cast<RegionObject*>(self); }

PyObject* new_region(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  static std::array<const char*, 2> names{"name", nullptr};
  const char* text = nullptr;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "s:region", const_cast<char**>(names.data()),
                                  &text) == 0)
    return nullptr;
  PyObject* self = type->tp_alloc(type, 0);
  if (self == nullptr) return nullptr;
  PyObject* name = PyTuple_Size(arguments) == 1 ? PyTuple_GetItem(arguments, 0)
                                                : PyDict_GetItemString(keywords, "name");
  region_object(self).name = Py_NewRef(name);
  region_object(self).text = text;
  return self;
}

void free_region(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_DECREF(region_object(self).name);
  type->tp_free(self);
  Py_DECREF(type);
}

// A misuse shows only while something measures. It must not raise then, so the report names it.
template <int (*Call)(const char*) noexcept>
PyObject* mark_region(PyObject* self, PyObject* /*arguments*/) {
  Call(region_object(self).text);
  Py_RETURN_NONE;
}

PyObject* region_name(PyObject* self, void* /*closure*/) {
  return Py_NewRef(region_object(self).name);
}

template <int (*Begin)(const char*) noexcept>
py::object region_type(const char* name) {
  static std::array<PyMethodDef, 3> methods{{
      {"__enter__", mark_region<Begin>, METH_NOARGS, "Begins the region."},
      {"__exit__", mark_region<pm_region_end>, METH_VARARGS, "Ends the region."},
  }};
  static std::array<PyGetSetDef, 2> members{{{"name", region_name}}};
  std::array<PyType_Slot, 5> slots{{
      {Py_tp_new, reinterpret_cast<void*>(new_region)},
      {Py_tp_dealloc, reinterpret_cast<void*>(free_region)},
      {Py_tp_methods, methods.data()},
      {Py_tp_getset, members.data()},
  }};
  PyType_Spec spec{name, sizeof(RegionObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw py::error_already_set{};
  return py::reinterpret_steal<py::object>(type);
}

}  // namespace

void add_regions(py::module_& module) {
  module.attr("ThreadRegion") = region_type<pm_region_begin>("pm._native.ThreadRegion");
  module.attr("ProcessRegion") = region_type<pm_region_begin_process>("pm._native.ProcessRegion");
}

}  // namespace pm::python
