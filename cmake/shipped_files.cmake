# Compiles the files of groups/ into the library, so that the tools need no data folder.

function(pm_ship_files target)
  set(folder ${PROJECT_SOURCE_DIR}/groups)
  set(script ${PROJECT_SOURCE_DIR}/cmake/json_to_nodes.cmake)
  set(output ${PROJECT_BINARY_DIR}/generated/shipped_files.inc)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.json)
  # The list changes when a file is removed, which no remaining file's date would show.
  file(CONFIGURE OUTPUT ${output}.list CONTENT "@files@" @ONLY)
  add_custom_command(OUTPUT ${output} DEPENDS ${files} ${script} ${output}.list
                     COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DOUTPUT=${output} -P ${script})
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

pm_ship_files(pm_core)
