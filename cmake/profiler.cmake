# The part of libcore that only pm-profile uses. It is a library of its own, so that the other tools and
# users' programs need none of its dependencies.

if(NOT PM_PROFILE OR NOT PM_BUILD_TOOLS)
  return()
endif()
find_path(PM_dw_INCLUDE_DIR elfutils/libdwfl.h)
find_path(PM_iberty_INCLUDE_DIR libiberty/demangle.h)
set(profiler_libraries "")
foreach(name dw elf iberty z)
  find_library(PM_${name}_LIBRARY ${name})
  list(APPEND profiler_libraries ${PM_${name}_LIBRARY})
endforeach()
if("${PM_dw_INCLUDE_DIR};${PM_iberty_INCLUDE_DIR};${profiler_libraries}" MATCHES NOTFOUND)
  message(NOTICE "pm-profile is left out. It needs: sudo apt install libdw-dev libiberty-dev")
  return()
elseif(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64|arm64)$")
  message(NOTICE "pm-profile is left out: it unwinds stacks only on x86-64 and arm64")
  return()
endif()

add_library(pm_profiler STATIC ${profiler_sources})
find_package(Threads REQUIRED)
target_include_directories(pm_profiler PRIVATE ${generated})
target_include_directories(pm_profiler SYSTEM PUBLIC ${PM_dw_INCLUDE_DIR} PRIVATE ${PM_iberty_INCLUDE_DIR})
target_link_libraries(pm_profiler PUBLIC pm_core PRIVATE ${profiler_libraries} Threads::Threads)
pm_choose_how_to_compile(pm_profiler)

pm_embed_file(report/profile/profile.css profile_style.inc)
pm_embed_file(report/profile/flame_graph.js flame_graph.inc)

# The names of the system calls, for --wall.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dM -E -x c++ -include sys/syscall.h /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "define SYS_[a-z0-9_]+ " rows "${macros}")
list(SORT rows)
list(TRANSFORM rows REPLACE "define SYS_(.*) " "{SYS_\\1, \"\\1\"},\n")
list(JOIN rows "" rows)
file(CONFIGURE OUTPUT ${generated}/syscall_names.inc CONTENT "@rows@" @ONLY)
