# whywait.exe, against the DLLs of a conda-forge environment. Only some of those come with a
# pkg-config file, and mingw-w64 links against a DLL itself.
set(WHYWAIT_WINDOWS_LIBRARIES "" CACHE PATH "The Library folder of a win-64 conda environment")
enable_language(RC)

# Formats are those of C99, and bit fields lie as in the page's WebAssembly module.
add_compile_definitions(__USE_MINGW_ANSI_STDIO=1 __printf__=__gnu_printf__ WIN32_LEAN_AND_MEAN
                        _WIN32_WINNT=0x0A00)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-mno-ms-bitfields>)
include_directories(SYSTEM ${WHYWAIT_WINDOWS_LIBRARIES}/include)
# The stack is as large as Linux's.
add_link_options(LINKER:--stack,8388608)

set(lacking posix)
set(libraries -l:libwinpthread.a)
foreach(name archive zstd zlib lz4 libexpat)
  list(APPEND libraries ${WHYWAIT_WINDOWS_LIBRARIES}/bin/${name}.dll)
endforeach()
file(CONFIGURE OUTPUT version.txt CONTENT "${PROJECT_VERSION}")
