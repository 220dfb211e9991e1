# Builds the library that simulated processes preload, and compiles its bytes into libcore, so that the tools
# need no file beside them. Run as a script, it turns LIBRARY into the list of bytes in OUTPUT.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${LIBRARY} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  file(WRITE ${OUTPUT} ${bytes})
  return()
endif()

# It needs only the C library, since all that it loads is counted. Valgrind cannot run sanitizers, nor read every
# compiler's debugging information.
add_library(pm_sim_snapshots MODULE sources/sim/snapshots/snapshots.cpp)
set_target_properties(pm_sim_snapshots PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${generated} CXX_VISIBILITY_PRESET default)
target_compile_options(pm_sim_snapshots PRIVATE -O2 -g0 -fno-exceptions -fno-fast-math -fno-sanitize=all
                       -U_GLIBCXX_ASSERTIONS)
target_link_options(pm_sim_snapshots PRIVATE -s -fno-sanitize=all LINKER:--as-needed)

add_custom_command(OUTPUT ${generated}/sim_snapshots.inc DEPENDS pm_sim_snapshots VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:pm_sim_snapshots>
                           -DOUTPUT=${generated}/sim_snapshots.inc -P ${CMAKE_CURRENT_LIST_FILE})
target_sources(pm_core PRIVATE ${generated}/sim_snapshots.inc)
