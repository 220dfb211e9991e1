# Finds the system's libraries and gives each an imported target.

function(pm_find_headers target header package)
  find_path(PM_${target}_INCLUDE_DIR ${header})
  if(NOT PM_${target}_INCLUDE_DIR)
    message(FATAL_ERROR "${header} not found: install ${package}, or run ./quickstart")
  endif()
  add_library(pm::${target} INTERFACE IMPORTED)
  target_include_directories(pm::${target} INTERFACE ${PM_${target}_INCLUDE_DIR})
endfunction()

function(pm_find_library target)
  find_library(PM_${target}_LIBRARY_${PM_STATIC_RUNTIME} NAMES ${ARGN} REQUIRED)
  target_link_libraries(pm::${target} INTERFACE ${PM_${target}_LIBRARY_${PM_STATIC_RUNTIME}})
endfunction()

pm_find_headers(cli11 CLI/CLI.hpp libcli11-dev)
pm_find_headers(json nlohmann/json.hpp nlohmann-json3-dev)
pm_find_headers(fmt fmt/core.h libfmt-dev)
pm_find_headers(pfm perfmon/pfmlib.h libpfm4-dev)
# hwloc is opened at run time, by the requests that need it.
pm_find_headers(hwloc hwloc.h libhwloc-dev)

if(PM_STATIC_RUNTIME)
  pm_find_library(pfm libpfm.a pfm)
else()
  pm_find_library(pfm pfm)
  pm_find_library(fmt fmt)
endif()
