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
set(WHYWAIT_CTF OFF)
