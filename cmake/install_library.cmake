# Installs libcore for CMake's find_package and for pkg-config. Both files find the library from
# their own place, so the prefix can be moved.
include(CMakePackageConfigHelpers)

# What a C compiler needs besides the archive. A program links libpfm4 as its system has it.
set(libraries pfm)
if(NOT PM_STATIC_RUNTIME)
  list(APPEND libraries fmt)
endif()
set(PM_LINK_FLAGS "")
foreach(library IN LISTS libraries)
  get_target_property(path pm::${library} INTERFACE_LINK_LIBRARIES)
  get_filename_component(folder ${path} DIRECTORY)
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND PM_LINK_FLAGS -L${folder} -Wl,-rpath,${folder})
  endif()
  list(APPEND PM_LINK_FLAGS -l${library})
endforeach()
list(APPEND PM_LINK_FLAGS -lstdc++ -lm -ldl -pthread)
if(PM_SANITIZE)
  list(APPEND PM_LINK_FLAGS -fsanitize=${PM_SANITIZE})
endif()
list(JOIN PM_LINK_FLAGS " " PM_LINK_TEXT)
file(RELATIVE_PATH PM_INCLUDE_FROM_LIB ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(made ${CMAKE_CURRENT_BINARY_DIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/pm.pc.in ${made}/pm.pc @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/pm-config.cmake.in ${made}/pm-config.cmake @ONLY)
write_basic_package_version_file(${made}/pm-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS core)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${made}/pm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${made}/pm-config.cmake ${made}/pm-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pm)
