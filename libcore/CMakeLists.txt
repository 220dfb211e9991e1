file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(base/fmt_runtime|snapshots/snapshots).cpp$")
list(FILTER sources EXCLUDE REGEX "/bindings/(lua|octave|python|papi|likwid/api)/[^/]*$")
file(GLOB_RECURSE profiler_sources CONFIGURE_DEPENDS symbols/*.cpp profile/*.cpp report/profile/*.cpp)
list(REMOVE_ITEM sources ${profiler_sources})

# pm's own code links this, and sees the internal headers. Other projects link pm::core.
add_library(pm_core STATIC ${sources})
# Programs link it into shared objects too, which then export only what the public headers declare.
set_target_properties(pm_core PROPERTIES OUTPUT_NAME pm POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# An absent value is NaN, which -ffast-math would take for a number.
target_compile_options(pm_core PRIVATE -fno-semantic-interposition -fno-fast-math)
target_include_directories(pm_core PUBLIC include .)
target_link_libraries(pm_core PUBLIC pm::fmt pm::json PRIVATE pm::pfm pm::hwloc ${CMAKE_DL_LIBS})
target_compile_definitions(pm_core PRIVATE PM_VERSION="${PROJECT_VERSION}")

function(pm_choose_how_to_compile target)
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE STREQUAL Quick)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <functional> <map> <memory> <optional>
                              <set> <span> <string> <variant> <vector> <fmt/core.h>)
  elseif(NOT DEFINED CMAKE_UNITY_BUILD)
    # Nobody edits these files in such a build, and compiling many at a time is several times quicker.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
    if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
      set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 24)
    endif()
  endif()
endfunction()
pm_choose_how_to_compile(pm_core)

# These hold the paths whose cost a program measures along with its own work. Clang refuses a header that
# was precompiled at another level of optimization.
if(NOT PM_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  set_source_files_properties(bindings/c/event_sets.cpp bindings/c/regions.cpp runtime/event_set/event_set.cpp
                              bindings/c/counter_values.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endif()

if(PM_STATIC_RUNTIME)
  target_sources(pm_core PRIVATE base/fmt_runtime.cpp)
  set_source_files_properties(base/fmt_runtime.cpp PROPERTIES
                              SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/cpu_ids.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/embedded_files.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/sim_snapshots.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/profiler.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/public_target.cmake)
if(PM_INSTALL)
  include(${PROJECT_SOURCE_DIR}/cmake/install_library.cmake)
endif()
include(${PROJECT_SOURCE_DIR}/cmake/bindings.cmake)
if(PM_INTERFACES AND NOT PM_FUZZ)
  include(${PROJECT_SOURCE_DIR}/cmake/interfaces.cmake)
endif()
