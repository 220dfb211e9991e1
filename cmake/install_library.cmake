# Installs libcore for CMake's find_package and for pkg-config. Both files find the library from
# their own place, so the prefix can be moved.
include(CMakePackageConfigHelpers)

# Two of pm's files have the names of LIKWID's, and overwriting those would break a LIKWID in the same
# prefix. Only pm's have the word "pm".
function(pm_install_unless_likwids file folder)
  cmake_path(GET file FILENAME name)
  string(CONFIGURE [=[
    set(folder [[@folder@]])
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
    set(is_ours TRUE)
    if(EXISTS "$ENV{DESTDIR}${folder}/@name@")
      file(STRINGS "$ENV{DESTDIR}${folder}/@name@" is_ours REGEX "[ \"]pm[ .\"]")
    endif()
    if(is_ours)
      file(INSTALL [[@CMAKE_CURRENT_SOURCE_DIR@/@file@]] DESTINATION "${folder}")
    else()
      message(STATUS "Keeping LIKWID's $ENV{DESTDIR}${folder}/@name@")
    endif()]=] code @ONLY)
  install(CODE "${code}")
endfunction()

list(TRANSFORM PM_LINK_FLAGS REPLACE "\\\\? " "\\\\ " OUTPUT_VARIABLE escaped_flags)
list(JOIN escaped_flags " " PM_LINK_TEXT)
file(RELATIVE_PATH PM_INCLUDE_FROM_LIB ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(made ${CMAKE_CURRENT_BINARY_DIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/pm.pc.in ${made}/pm.pc @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/pm-config.cmake.in ${made}/pm-config.cmake @ONLY)
write_basic_package_version_file(${made}/pm-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS pm_core)
install(DIRECTORY include/pm TYPE INCLUDE)
install(FILES include/likwid-marker.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pm/likwid)
pm_install_unless_likwids(include/likwid-marker.h ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${made}/pm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${made}/pm-config.cmake ${made}/pm-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/pm)
