# pm's libraries for programs in Fortran, and for those written for LIKWID or PAPI. Each has folders of its
# own, such as include/pm-papi and lib/pm-papi, so that it never hides an installed LIKWID or PAPI.

# Gives the target pm::NAME. The arguments after the headers' folder are its sources.
function(pm_add_interface name headers)
  set(target pm_${name}_code)
  add_library(${target} STATIC ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME pm-${name} POSITION_INDEPENDENT_CODE ON LINKER_LANGUAGE CXX
                        CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # A binding sees only the public headers.
  target_include_directories(${target} PRIVATE include ${headers})
  target_compile_options(${target} PRIVATE -fno-fast-math)

  add_library(pm::${name} INTERFACE IMPORTED GLOBAL)
  add_dependencies(pm::${name} ${target})
  target_include_directories(pm::${name} INTERFACE ${headers})
  target_link_libraries(pm::${name} INTERFACE $<TARGET_FILE:${target}> pm::core)
  if(NOT PM_INSTALL)
    return()
  endif()

  set(PM_INTERFACE ${name})
  set(made ${CMAKE_CURRENT_BINARY_DIR}/pm-${name})
  set(folder ${CMAKE_INSTALL_LIBDIR}/pm-${name})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/interface.pc.in ${made}.pc @ONLY)
  install(FILES ${made}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(TARGETS ${target} DESTINATION ${folder})
  foreach(each IN LISTS headers)
    install(DIRECTORY ${each}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pm-${name} PATTERN *.o EXCLUDE)
  endforeach()
  if(name STREQUAL fortran)
    return()
  endif()
  # -llikwid or -lpapi must be enough, so that file is a script which gives the linker all the rest.
  set(inputs ${PM_LINK_FLAGS})
  list(FILTER inputs INCLUDE REGEX "^(-l|/)")
  list(TRANSFORM inputs REPLACE "^/.*" "\"\\0\"")
  list(JOIN inputs " " inputs)
  file(CONFIGURE OUTPUT ${made}.ld CONTENT
       "/* A linker script of pm. */\nEXTERN(pm_whole_interface)\nGROUP(libpm-${name}.a ../libpm.a ${inputs} -lpthread)\n")
  install(FILES ${made}.ld DESTINATION ${folder} RENAME lib${name}.a)
endfunction()

# CMake's own Fortran support would give the compiler this project's C++ flags.
function(pm_compile_fortran module folder)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/bindings/fortran/${module}.f90)
  set(flags -O2 -fPIC -frecursive -std=f2018 -Wall -Wextra)
  if(PM_WERROR)
    list(APPEND flags -Werror)
  endif()
  add_custom_command(OUTPUT ${folder}/${module}.o BYPRODUCTS ${folder}/${module}.mod DEPENDS ${source}
                     WORKING_DIRECTORY ${folder} COMMAND ${PM_FORTRAN_COMPILER} ${flags} -c ${source})
endfunction()

set(fortran_folder ${CMAKE_CURRENT_BINARY_DIR}/modules)
# Another compiler cannot read gfortran's modules, so their sources are installed beside them.
configure_file(bindings/fortran/likwid.f90 ${fortran_folder}/likwid/likwid.f90 COPYONLY)
configure_file(bindings/fortran/pm.f90 ${fortran_folder}/pm/pm.f90 COPYONLY)
configure_file(include/likwid-marker.h ${fortran_folder}/likwid/likwid-marker.h COPYONLY)
if(NOT CMAKE_CROSSCOMPILING)
  find_program(PM_FORTRAN_COMPILER gfortran)
endif()
pm_report_part("the Fortran modules" "${PM_FORTRAN_COMPILER}" gfortran)

file(GLOB likwid_sources CONFIGURE_DEPENDS bindings/likwid/api/*.cpp)
if(PM_FORTRAN_COMPILER)
  pm_compile_fortran(likwid ${fortran_folder}/likwid)
  list(APPEND likwid_sources ${fortran_folder}/likwid/likwid.o)
  pm_compile_fortran(pm ${fortran_folder}/pm)
  pm_add_interface(fortran ${fortran_folder}/pm ${fortran_folder}/pm/pm.o)
endif()
pm_add_interface(likwid "${CMAKE_CURRENT_SOURCE_DIR}/include/pm-likwid;${fortran_folder}/likwid" ${likwid_sources})

file(GLOB papi_sources CONFIGURE_DEPENDS bindings/papi/*.cpp)
# It runs before main, and so must be linked only into the programs that call it.
set_source_files_properties(bindings/papi/high_level.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
pm_add_interface(papi ${CMAKE_CURRENT_SOURCE_DIR}/include/pm-papi ${papi_sources})
