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

if(PM_STATIC_RUNTIME)
  target_sources(core PRIVATE os/fmt_runtime.cpp)
  set_source_files_properties(os/fmt_runtime.cpp PROPERTIES
                              SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/cpu_ids.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/shipped_files.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/install_library.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/bindings.cmake)
