# Describes the Debian package that `cpack` makes.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/package_layout.cmake)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
set(CPACK_PACKAGE_CONTACT "The pm project" CACHE STRING "The package's maintainer, as NAME <ADDRESS>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "measure what the machine did while a program ran")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
pm counts time, memory, hardware events, FLOP rates, bandwidth and energy for a
command, a process, a cgroup or CPUs, and profiles them. It needs no root and
no daemon.

This package has the tools, and the static library and headers for regions,
event sets and application counters.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# dpkg-shlibdeps finds what the tools are linked to. It sees neither what they open at run time, nor
# what a program needs in order to link libpm.a.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(depends "libhwloc15 (>= 2.4)" libpfm4-dev)
if(NOT PM_STATIC_RUNTIME)
  list(APPEND depends libfmt-dev)
endif()
if(c++ IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
  list(APPEND depends libc++-dev)
elseif(CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES MATCHES "/gcc/[^/;]+/([0-9]+)")
  list(APPEND depends "libstdc++-${CMAKE_MATCH_1}-dev")
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

set(suggests pkgconf libze1 libnvidia-ml1)
if(PM_PCP AND PM_PCP_INCLUDE_DIR)
  list(APPEND suggests libpcp3)
endif()
if(TARGET pm_native)
  list(APPEND suggests lua5.4)
endif()
if(TARGET pm_mex)
  list(APPEND suggests octave)
endif()
if(TARGET pm_python)
  list(APPEND suggests python3 python3-pandas)
endif()
list(JOIN suggests ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

# No Depends could be right for these builds. package_layout.cmake says so when a package is asked for.
if(pm_run_path)
  set(CPACK_PM_OBSTACLE "uses libraries in ${pm_run_path}, which no package provides")
elseif(CMAKE_CROSSCOMPILING)
  set(CPACK_PM_OBSTACLE "is for another machine")
endif()

include(CPack)
