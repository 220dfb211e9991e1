# cpack runs this between installing and packing, to turn an installation into what Debian expects.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
if(CPACK_PM_OBSTACLE)
  message(FATAL_ERROR "This build ${CPACK_PM_OBSTACLE}. Make the package from a native build with the system's libraries.")
endif()
# Without these, cpack would leave dependencies out.
find_program(shlibdeps dpkg-shlibdeps)
find_program(file_command file)
if(NOT shlibdeps OR NOT file_command)
  message(FATAL_ERROR "The package's dependencies are found with dpkg-shlibdeps and file:\n  sudo apt install dpkg-dev file")
endif()

set(root ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})

file(GLOB pages ${root}/share/man/man1/*.1)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()

# Debian's zsh searches site-functions only under /usr/local.
if(EXISTS ${root}/share/zsh/site-functions)
  file(RENAME ${root}/share/zsh/site-functions ${root}/share/zsh/vendor-completions)
endif()

# Debian's likwid package has the first two, and both packages must fit on one machine. The copies in
# include/pm/likwid and share/lua/5.4 stay.
file(REMOVE_RECURSE ${root}/include/likwid-marker.h ${root}/share/lua/likwid.lua
     ${root}/share/lua/pm.lua ${root}/share/lua/pm)

# The packager's umask must not reach the package.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
