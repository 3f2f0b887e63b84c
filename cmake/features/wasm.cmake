# Compiles `why` and what it needs to WebAssembly, for the page of `view`. This needs clang, lld,
# wasi-libc and clang's wasm32 runtime. Without them, the page has prepared answers only.
option(WHYWAIT_WASM "Let the page explain any wait, if clang can compile to WebAssembly" ON)
set(WHYWAIT_WASM_SYSROOT /usr CACHE PATH "Where wasi-libc is installed")
find_program(WHYWAIT_WASM_COMPILER clang)

set(wasm_folder ${PROJECT_BINARY_DIR}/wasm)
set(wasm_compile ${WHYWAIT_WASM_COMPILER} --target=wasm32-wasi --sysroot=${WHYWAIT_WASM_SYSROOT})
set(wasm_link ${wasm_compile} -mexec-model=reactor
    -Wl,--export-dynamic,--strip-all,--stack-first,-z,stack-size=1048576,--max-memory=4294967296)
set(wasm_array ${generated}/viewer_module.inc)

# The module reads structs as this machine lays them out; see src/report/view/image.c.
set(WHYWAIT_HAS_WASM OFF)
if(WHYWAIT_WASM AND WHYWAIT_WASM_COMPILER AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.20
   AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_C_BYTE_ORDER STREQUAL LITTLE_ENDIAN)
  file(WRITE ${wasm_folder}/probe.c "#include <stdio.h>\nint probe(void) { return puts(\"\"); }\n")
  execute_process(COMMAND ${wasm_link} probe.c -o probe.wasm WORKING_DIRECTORY ${wasm_folder}
                  RESULT_VARIABLE wasm_status OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${wasm_status}" 0 WHYWAIT_HAS_WASM)
endif()
if(NOT WHYWAIT_HAS_WASM)
  message(STATUS "No WebAssembly: the page of `view` will explain only the leading stalls")
  list(APPEND lacking wasm)
  file(CONFIGURE OUTPUT ${wasm_array} CONTENT "0\n")
  return()
endif()

# The linker drops what is not used, so a file here may refer to the rest of the library. If it
# reports an undefined symbol, add that symbol's file.
file(GLOB wasm_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     src/timeline/*.c src/explain/*.c src/explain/*/*.c src/report/why/why_*.c viewer/wasm/*.c)
foreach(name base/arena base/error base/histogram base/map base/names base/text base/vec
             system/posix/errors system/posix/text
             model/facts model/objects model/stacks model/tasks write/folded write/out
             report/explaining report/options
             report/view/answer report/view/image report/view/tracks
             report/view/answer_marks report/view/waterfall)
  list(APPEND wasm_sources src/${name}.c)
endforeach()

set(wasm_objects "")
foreach(source ${wasm_sources})
  string(MAKE_C_IDENTIFIER ${source} name)
  set(object ${wasm_folder}/${name}.o)
  add_custom_command(
    OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d COMMENT "Building ${source} for the page"
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${wasm_compile} -std=c11 -O2 -fwrapv -mbulk-memory -ftls-model=local-exec
            -fvisibility=hidden -D_DEFAULT_SOURCE -D_XOPEN_SOURCE=600
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${object}.d -c ${PROJECT_SOURCE_DIR}/${source} -o ${object}
    VERBATIM)
  list(APPEND wasm_objects ${object})
endforeach()

add_custom_command(
  OUTPUT ${wasm_array} BYPRODUCTS ${wasm_folder}/why.wasm
  DEPENDS ${wasm_objects} cmake/embed.cmake
  COMMAND ${wasm_link} ${wasm_objects} -o ${wasm_folder}/why.wasm
  COMMAND ${CMAKE_COMMAND} -DINPUT=${wasm_folder}/why.wasm -DOUTPUT=${wasm_array}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)
set_source_files_properties(src/report/view/view.c PROPERTIES OBJECT_DEPENDS ${wasm_array})
