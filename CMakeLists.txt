cmake_minimum_required(VERSION 3.18)
project(whywait VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Shows what every CPU and thread was doing, and why a thread waited")

string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux on_linux)
option(WHYWAIT_LIVE "Build record, top and live dumps, which need Linux" ${on_linux})
option(WHYWAIT_SANITIZE "Build with ASan and UBSan" OFF)
option(WHYWAIT_STATIC_ARCHIVE "Link libarchive into the command, which then starts sooner" OFF)
option(WHYWAIT_FUZZ "Build the fuzzer, which needs clang" OFF)
option(WHYWAIT_TESTS "Build the tests, which need cmocka" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -fwrapv: sums over a damaged file may overflow, and must then be wrong rather than undefined.
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -fwrapv)
add_compile_definitions(_DEFAULT_SOURCE _XOPEN_SOURCE=600 _FILE_OFFSET_BITS=64)
if(on_linux)
  add_link_options(LINKER:--as-needed)
endif()
if(WHYWAIT_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

if(WHYWAIT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libarchive libzstd zlib liblz4 libdw libelf yajl expat sqlite3)
find_library(IBERTY iberty REQUIRED)
set(libraries PkgConfig::LIBRARIES ${IBERTY} Threads::Threads m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/cli/[^/]*$")
if(WHYWAIT_LIVE)
  pkg_check_modules(LIVE_LIBRARIES REQUIRED IMPORTED_TARGET libtracefs ncursesw)
  list(APPEND libraries PkgConfig::LIVE_LIBRARIES)
else()
  list(FILTER sources EXCLUDE REGEX "/src/(live|report/record|report/top)/")
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
include(cmake/registry.cmake)
write_registry(reader "${sources}" ${generated}/readers.inc)
write_registry(report "${sources}" ${generated}/reports.inc)

# The whole library with its inner headers, for the command, the tests and the fuzzers.
add_library(core STATIC ${sources})
target_include_directories(core PUBLIC include src ${generated})
target_compile_definitions(core PUBLIC WW_VERSION="${PROJECT_VERSION}"
                           WW_LIVE=$<BOOL:${WHYWAIT_LIVE}>)
target_link_libraries(core PUBLIC ${libraries})

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(whywait ${command_sources})
target_link_libraries(whywait PRIVATE core)
# The shared libarchive loads libxml2, ICU and libstdc++ for formats that are never opened here.
# Loading them is a tenth of a whole run. The list here suits Debian's build of libarchive.
if(WHYWAIT_STATIC_ARCHIVE)
  find_library(STATIC_ARCHIVE libarchive.a REQUIRED)
  target_link_libraries(whywait PRIVATE ${STATIC_ARCHIVE} nettle lzma bz2)
endif()

if(WHYWAIT_FUZZ)
  add_executable(fuzzer tests/fuzz/target.c)
  target_compile_definitions(fuzzer PRIVATE WW_FUZZER)
  target_link_libraries(fuzzer PRIVATE core -fsanitize=fuzzer)
endif()
if(WHYWAIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
