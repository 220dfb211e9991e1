cmake_minimum_required(VERSION 3.21)
project(pm VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Tells programmers what the machine did while their code ran")

option(PM_STATIC_RUNTIME "Link libstdc++, fmt and libpfm4 into the tools, which halves start-up time" ON)
option(PM_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PM_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(PM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/flags.cmake)

add_subdirectory(libcore)
add_subdirectory(tools)
if(PM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
