# The shared library, the manual, what `cmake --install` installs, and the .deb of `cpack`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(shared SHARED $<TARGET_OBJECTS:objects>)
target_link_libraries(shared PRIVATE ${libraries})
target_include_directories(shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(shared PROPERTIES OUTPUT_NAME whywait EXPORT_NAME whywait
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(NOT APPLE)
  set(version_script ${CMAKE_CURRENT_LIST_DIR}/whywait.map)
  target_link_options(shared PRIVATE LINKER:--version-script=${version_script} LINKER:-z,defs)
  set_target_properties(shared PROPERTIES LINK_DEPENDS ${version_script})
endif()

set(manual ${PROJECT_BINARY_DIR}/manual)
add_executable(make_manual packaging/make_manual.c)
target_link_libraries(make_manual PRIVATE core)
add_custom_command(OUTPUT ${manual}/whywait.1 DEPENDS make_manual
                   COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
                   COMMAND make_manual ${manual})
add_custom_target(manual ALL DEPENDS ${manual}/whywait.1)

file(RELATIVE_PATH prefix_from_pkgconfig /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
configure_file(packaging/whywait.pc.in whywait.pc @ONLY)
write_basic_package_version_file(whywait-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_files ${CMAKE_INSTALL_LIBDIR}/cmake/whywait)
install(TARGETS whywait)
install(TARGETS shared EXPORT whywait)
install(EXPORT whywait NAMESPACE whywait:: FILE whywait-config.cmake DESTINATION ${package_files})
install(FILES ${PROJECT_BINARY_DIR}/whywait-config-version.cmake DESTINATION ${package_files})
install(FILES ${PROJECT_BINARY_DIR}/whywait.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/whywait.h TYPE INCLUDE)
install(DIRECTORY ${manual}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 FILES_MATCHING PATTERN *.1)
install(FILES ${manual}/whywait.bash RENAME whywait
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
if(EXISTS /etc/debian_version)
  install(FILES ${manual}/_whywait DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
else()
  install(FILES ${manual}/_whywait DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()
if(WHYWAIT_LIVE) # nothing enables it
  install(FILES packaging/whywait-watch.service DESTINATION lib/systemd/system)
endif()
install(DIRECTORY share/ DESTINATION ${CMAKE_INSTALL_DATADIR}/whywait)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md LICENSE TYPE DOC)

# These two are linked in statically: the demanglers, and the C library of the page's module.
if(WHYWAIT_DEMANGLE AND IBERTY)
  install(FILES /usr/share/doc/libiberty-dev/copyright TYPE DOC RENAME LICENSE.libiberty OPTIONAL)
endif()
if(WHYWAIT_HAS_WASM)
  install(FILES /usr/share/doc/wasi-libc/copyright TYPE DOC RENAME LICENSE.wasi-libc OPTIONAL)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The whywait project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libbabeltrace2-0) # loaded only for a CTF trace
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1) # loaded only for --debuginfod
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
