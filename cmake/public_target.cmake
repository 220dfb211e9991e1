# What a program needs in order to use the library, and the target pm::core that gives it to a project
# that builds pm as a part. The installed pm::core and pm.pc get the same flags.

# bindings/whole_interface.cpp says why it is asked for.
set(PM_LINK_FLAGS -Wl,-u,pm_whole_interface)
foreach(library IN LISTS pm_shared_libraries)
  cmake_path(GET library PARENT_PATH folder)
  if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    string(REGEX REPLACE "^.*/lib([^/.]+)[^/]*$" "-l\\1" library ${library})
  endif()
  list(APPEND PM_LINK_FLAGS ${library})
endforeach()
foreach(folder IN LISTS pm_run_path)
  string(REPLACE " " "\\ " folder ${folder})
  list(APPEND PM_LINK_FLAGS -Wl,-rpath,${folder})
endforeach()
# A C compiler does not add the C++ library.
if(c++ IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
  list(APPEND PM_LINK_FLAGS -lc++)
else()
  list(APPEND PM_LINK_FLAGS -lstdc++)
endif()
list(APPEND PM_LINK_FLAGS -lm -ldl -pthread)
if(PM_SANITIZE)
  list(APPEND PM_LINK_FLAGS -fsanitize=${PM_SANITIZE})
endif()

# Being imported, it needs no C++ in the project that links it, and no place in that project's exports.
add_library(pm::core INTERFACE IMPORTED GLOBAL)
add_dependencies(pm::core pm_core)
target_include_directories(pm::core INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_link_libraries(pm::core INTERFACE $<TARGET_FILE:pm_core> ${PM_LINK_FLAGS})
target_compile_features(pm::core INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
