# Compiles the files of groups/ into the library, so that the tools need no data folder.

function(pm_ship_files target)
  set(folder ${PROJECT_SOURCE_DIR}/groups)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.json)
  set(table "")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(READ ${folder}/${path} text)
    string(APPEND table "ShippedFile{\"${path}\", R\"pm_json(${text})pm_json\"sv},\n")
    if(path MATCHES "^cpus/")
      # Measuring needs none of the events' prose, which is half of the time that parsing takes.
      string(REGEX REPLACE ", \"description\": \"[^\"]*\"(, \"note\": \"[^\"]*\")?" "" text "${text}")
      string(APPEND table "ShippedFile{\"lean/${path}\", R\"pm_json(${text})pm_json\"sv},\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/shipped_files.inc CONTENT "@table@" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

pm_ship_files(core)
