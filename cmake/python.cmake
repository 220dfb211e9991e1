# The Python package: its extension module, and its sources beside that. setup.py builds a wheel from this.

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_path(PM_PYBIND11_INCLUDE_DIR pybind11/pybind11.h HINTS ${Python_SITELIB}/pybind11/include)
endif()
pm_report_part("the Python package" "${PM_PYBIND11_INCLUDE_DIR}" "python3-dev and pybind11-dev")
if(NOT PM_PYBIND11_INCLUDE_DIR AND PM_PYTHON STREQUAL REQUIRED)
  message(FATAL_ERROR "pm cannot find the headers of Python and pybind11. On Debian or Ubuntu:\n"
                      "  sudo apt install python3-dev pybind11-dev")
elseif(NOT PM_PYBIND11_INCLUDE_DIR)
  return()
endif()

file(GLOB python_sources CONFIGURE_DEPENDS bindings/python/*.cpp)
pm_add_module(pm_python lib/python/pm "${PM_PYBIND11_INCLUDE_DIR};${Python_INCLUDE_DIRS}" ${python_sources})
set_target_properties(pm_python PROPERTIES OUTPUT_NAME _native SUFFIX .${Python_SOABI}.so CXX_VISIBILITY_PRESET hidden
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
file(GLOB python_files CONFIGURE_DEPENDS bindings/python/pm/*.py* bindings/python/pm/py.typed)
foreach(file IN LISTS python_files)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${module_root}/lib/python/pm/${name} COPYONLY)
endforeach()
if(NOT PM_INSTALL)
  return()
endif()

# Where Python looks depends on the prefix, which `cmake --install` can still change.
string(CONFIGURE [=[
  execute_process(COMMAND [[@Python_EXECUTABLE@]] -c "import site; print(*site.getsitepackages(), sep=';', end='')"
                  OUTPUT_VARIABLE pm_searched)
  set(pm_python_folder lib/python@Python_VERSION_MAJOR@.@Python_VERSION_MINOR@/site-packages)
  foreach(folder IN LISTS pm_searched)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
    if(folder MATCHES "^lib")
      set(pm_python_folder ${folder})
      break()
    endif()
  endforeach()]=] code @ONLY)
install(CODE "${code}")
install(TARGETS pm_python DESTINATION "\${pm_python_folder}/pm")
install(FILES ${python_files} DESTINATION "\${pm_python_folder}/pm")
