file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/os/fmt_runtime.cpp$")
list(FILTER sources EXCLUDE REGEX "/bindings/(lua/[^/]*|octave/gateway.cpp)$")

add_library(core STATIC ${sources})
add_library(pm::core ALIAS core)
# Programs link it into shared objects too.
set_target_properties(core PROPERTIES OUTPUT_NAME pm POSITION_INDEPENDENT_CODE ON)
target_compile_options(core PRIVATE -fno-semantic-interposition)
target_include_directories(core PUBLIC include .)
target_link_libraries(core PUBLIC pm::fmt PRIVATE pm::json pm::pfm pm::hwloc ${CMAKE_DL_LIBS})
target_compile_definitions(core PRIVATE PM_VERSION="${PROJECT_VERSION}")
target_precompile_headers(core PRIVATE <algorithm> <chrono> <functional> <map> <memory> <optional>
                          <set> <span> <string> <variant> <vector> <fmt/core.h>)

# These hold the paths whose cost a program measures along with its own work.
if(NOT PM_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  set_source_files_properties(bindings/c/event_sets.cpp bindings/c/regions.cpp measure/event_set.cpp
                              bindings/c/counter_values.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()

if(PM_STATIC_RUNTIME)
  target_sources(core PRIVATE os/fmt_runtime.cpp)
  set_source_files_properties(os/fmt_runtime.cpp PROPERTIES
                              SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/cpu_ids.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/shipped_files.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/html_style.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/install_library.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/bindings.cmake)
