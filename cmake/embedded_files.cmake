# Compiles the files of groups/ and the HTML reports' style sheets into the library as string literals, so
# that the tools need no data folder.

function(pm_string_literal_of file result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(${result} "R\"embedded(${text})embedded\"" PARENT_SCOPE)
endfunction()

set(generated ${PROJECT_BINARY_DIR}/generated)
target_include_directories(pm_core PRIVATE ${generated})

file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/groups ${PROJECT_SOURCE_DIR}/groups/*.json)
set(rows "")
foreach(path IN LISTS paths)
  pm_string_literal_of(${PROJECT_SOURCE_DIR}/groups/${path} literal)
  string(APPEND rows "ShippedFile{\"${path}\", ${literal}sv},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/shipped_files.inc CONTENT "@rows@" @ONLY)

function(pm_embed_file file include_name)
  pm_string_literal_of(${CMAKE_CURRENT_SOURCE_DIR}/${file} literal)
  file(CONFIGURE OUTPUT ${generated}/${include_name} CONTENT "@literal@" @ONLY)
endfunction()
pm_embed_file(report/html/style.css html_style.inc)
pm_embed_file(report/compare/style.css compare_style.inc)
