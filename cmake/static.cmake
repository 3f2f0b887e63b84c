# One static program, from the Debian packages that ./dev package --static unpacks in CMAKE_SYSROOT.
set(sysroot_libraries ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(ENV{PKG_CONFIG_LIBDIR} ${sysroot_libraries}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

# A cross-compiler would look at its own, older C library first.
add_compile_options("SHELL:-isystem ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}"
                    "SHELL:-isystem ${CMAKE_SYSROOT}/usr/include")
add_link_options(-static-pie -B${sysroot_libraries} -L${sysroot_libraries} LINKER:--gc-sections)

# What the libraries need in turn.
set(indirect_libraries traceevent tinfo nettle lzma bz2 zstd lz4 z m)
set(WHYWAIT_CTF OFF) # libbabeltrace2 works through plug-ins

# Gives the program its licences, and keeps it from loading anything.
function(finish_static_program target)
  set(packaging ${PROJECT_SOURCE_DIR}/packaging)
  get_filename_component(packages ${CMAKE_SYSROOT} DIRECTORY)
  add_custom_command(
    OUTPUT ${generated}/licences.inc BYPRODUCTS licences.txt
    DEPENDS ${packaging}/write_licences.sh ${packaging}/static_notice.txt LICENSE ${packages}/unpacked
    COMMAND ${packaging}/write_licences.sh ${packages} ${CMAKE_C_COMPILER} licences.txt
    COMMAND ${CMAKE_COMMAND} -DINPUT=licences.txt -DOUTPUT=${generated}/licences.inc
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  set_property(SOURCE src/cli/help.c APPEND PROPERTY OBJECT_DEPENDS ${generated}/licences.inc)
  set_property(SOURCE src/cli/help.c src/symbol/debuginfod.c APPEND PROPERTY COMPILE_DEFINITIONS WW_STATIC)

  target_sources(${target} PRIVATE ${packaging}/load_nothing.c)
  foreach(name dlopen __libc_dlopen_mode)
    target_link_options(${target} PRIVATE LINKER:--wrap=${name},--defsym=__wrap_${name}=ww_load_nothing)
  endforeach()
  # glibc warns of each function that needs a module of NSS, such as getpwuid.
  target_link_options(${target} PRIVATE LINKER:--fatal-warnings,--strip-debug,-Map=whywait.map)
endfunction()
