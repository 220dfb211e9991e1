# Compiles the HTML report's style sheet into the library, as a string literal.

function(pm_ship_style_sheet target)
  set(source ${PROJECT_SOURCE_DIR}/libcore/report/html/style.css)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} css)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/html_style.inc CONTENT "R\"css(@css@)css\"" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

pm_ship_style_sheet(pm_core)
