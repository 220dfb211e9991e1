# The optional parts: the pcp source, and the modules for Lua, Octave and Python. Each is built if its
# headers are found.

function(pm_report_part part folder package)
  if(folder)
    message(STATUS "Building ${part}")
  else()
    message(STATUS "Leaving out ${part}: it needs ${package}")
  endif()
endfunction()

# pmapi.h defines many macros, so its one user is compiled apart.
set_source_files_properties(sources/pcp/connection.cpp PROPERTIES
                            SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
if(PM_PCP)
  find_path(PM_PCP_INCLUDE_DIR pcp/pmapi.h)
  pm_report_part("the pcp source" "${PM_PCP_INCLUDE_DIR}" libpcp3-dev)
endif()
if(PM_PCP AND PM_PCP_INCLUDE_DIR)
  target_include_directories(pm_core SYSTEM PRIVATE ${PM_PCP_INCLUDE_DIR})
else()
  set_source_files_properties(sources/pcp/connection.cpp PROPERTIES COMPILE_DEFINITIONS PM_WITHOUT_PCP)
endif()

# An interpreter that was built without a sanitizer cannot load a module that has one.
if(PM_SANITIZE OR PM_FUZZ)
  return()
endif()

# The modules are laid out as after an installation. The test VM gets only the folder of the tools.
set(module_root ${PROJECT_BINARY_DIR})
if(CMAKE_CROSSCOMPILING)
  set(module_root ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()

function(pm_add_module target folder headers)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${module_root}/${folder})
  # A binding sees only the public headers.
  target_include_directories(${target} PRIVATE include)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  # Linked as a file, pm_core brings neither its internal headers nor libpfm.a, which is not made for
  # shared objects.
  add_dependencies(${target} pm_core)
  target_link_libraries(${target} PRIVATE $<TARGET_FILE:pm_core> pm::fmt ${PM_pfm_LIBRARY} ${CMAKE_DL_LIBS})
  # libcore has handlers for forks and for the end of threads, so its code must stay loaded.
  target_link_options(${target} PRIVATE LINKER:--gc-sections,--exclude-libs=ALL,-z,nodelete)
endfunction()

if(PM_LUA)
  find_path(PM_LUA_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 lua54 lua-5.4)
  set(lua_headers "")
  if(PM_LUA_INCLUDE_DIR)
    file(STRINGS ${PM_LUA_INCLUDE_DIR}/lua.h is_lua_54 REGEX "LUA_VERSION_NUM[ \t]+504")
    if(is_lua_54)
      set(lua_headers ${PM_LUA_INCLUDE_DIR})
    endif()
  endif()
  pm_report_part("the Lua modules" "${lua_headers}" liblua5.4-dev)
endif()
if(PM_LUA AND lua_headers)
  file(GLOB lua_sources CONFIGURE_DEPENDS bindings/lua/*.cpp)
  pm_add_module(pm_native lib/lua/5.4 ${lua_headers} ${lua_sources})
  foreach(script pm.lua likwid.lua pm/native.lua pm/likwid_machine.lua)
    configure_file(bindings/lua/${script} ${module_root}/share/lua/${script} COPYONLY)
  endforeach()
endif()
if(TARGET pm_native AND PM_INSTALL)
  install(TARGETS pm_native DESTINATION lib/lua/5.4)
  # Lua looks in the first, and LIKWID's scripts in the second.
  install(DIRECTORY bindings/lua/ DESTINATION share/lua/5.4 FILES_MATCHING PATTERN *.lua)
  install(DIRECTORY bindings/lua/ DESTINATION share/lua FILES_MATCHING PATTERN *.lua PATTERN likwid.lua EXCLUDE)
  pm_install_unless_likwids(bindings/lua/likwid.lua share/lua)
endif()

if(PM_OCTAVE AND NOT CMAKE_CROSSCOMPILING)
  find_program(PM_OCTAVE_CONFIG octave-config)
  if(PM_OCTAVE_CONFIG)
    foreach(name OCTINCLUDEDIR OCTAVE_HOME LOCALOCTFILEDIR)
      execute_process(COMMAND ${PM_OCTAVE_CONFIG} -p ${name} OUTPUT_VARIABLE octave_${name}
                      OUTPUT_STRIP_TRAILING_WHITESPACE)
    endforeach()
  endif()
endif()
if(PM_OCTAVE)
  find_path(PM_OCTAVE_INCLUDE_DIR mex.h HINTS ${octave_OCTINCLUDEDIR})
  pm_report_part("the MEX function" "${PM_OCTAVE_INCLUDE_DIR}" octave-dev)
endif()
if(PM_OCTAVE AND PM_OCTAVE_INCLUDE_DIR)
  set(PM_OCTAVE_DIR "" CACHE STRING "Where to install the MEX function, if not where Octave looks")
  set(mex_folder lib/octave)
  pm_add_module(pm_mex ${mex_folder} ${PM_OCTAVE_INCLUDE_DIR} bindings/octave/gateway.cpp
                bindings/octave/session.cpp)
  set_target_properties(pm_mex PROPERTIES OUTPUT_NAME pm SUFFIX .mex)
  # One file under two names has one state, which clearing either name frees.
  set(made_folder ${module_root}/${mex_folder})
  configure_file(bindings/octave/pm.m ${made_folder}/pm.m COPYONLY)
  configure_file(bindings/octave/pm.m ${made_folder}/PAPI.m COPYONLY)
  file(CREATE_LINK pm.mex ${made_folder}/PAPI.mex SYMBOLIC)
endif()
if(TARGET pm_mex AND PM_INSTALL)
  if(PM_OCTAVE_DIR)
    set(mex_folder ${PM_OCTAVE_DIR})
  elseif(octave_LOCALOCTFILEDIR)
    file(RELATIVE_PATH mex_folder ${octave_OCTAVE_HOME} ${octave_LOCALOCTFILEDIR})
  endif()
  install(TARGETS pm_mex DESTINATION ${mex_folder})
  install(FILES ${made_folder}/pm.m ${made_folder}/PAPI.m ${made_folder}/PAPI.mex DESTINATION ${mex_folder})
endif()

if(PM_PYTHON AND PM_BUILD_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  include(${CMAKE_CURRENT_LIST_DIR}/python.cmake)
endif()
