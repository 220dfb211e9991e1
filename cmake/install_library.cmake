# Installs libcore for CMake's find_package and for pkg-config. Both files find the library from
# their own place, so the prefix can be moved.
include(CMakePackageConfigHelpers)

list(JOIN PM_LINK_FLAGS " " PM_LINK_TEXT)
file(RELATIVE_PATH PM_INCLUDE_FROM_LIB ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(made ${CMAKE_CURRENT_BINARY_DIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/pm.pc.in ${made}/pm.pc @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/pm-config.cmake.in ${made}/pm-config.cmake @ONLY)
write_basic_package_version_file(${made}/pm-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS pm_core)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${made}/pm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${made}/pm-config.cmake ${made}/pm-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pm)
