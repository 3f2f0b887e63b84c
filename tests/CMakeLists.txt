# unit/test_*.c are cmocka programs, cli/test_*.py drive the command, and tools/*.c are programs
# that those and the benchmarks run. All may use support/.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
if(NOT WHYWAIT_LIVE)
  foreach(list unit_tests cli_tests tools)
    list(FILTER ${list} EXCLUDE REGEX "/(test_)?live_[^/]*$")
  endforeach()
endif()

add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC .)
target_link_libraries(support PUBLIC core PkgConfig::CMOCKA)

foreach(source ${unit_tests} ${tools})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE support)
  if(source IN_LIST unit_tests)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()

if(WHYWAIT_LIVE)
  add_library(refuse_probes MODULE preload/refuse_probes.c)
  target_compile_options(refuse_probes PRIVATE -fno-sanitize=all)
  target_link_libraries(refuse_probes PRIVATE ${CMAKE_DL_LIBS})
endif()

add_executable(worst_stall ${PROJECT_SOURCE_DIR}/examples/worst_stall.c)
target_link_libraries(worst_stall PRIVATE core)

add_executable(fuzz_replay fuzz/target.c)
target_link_libraries(fuzz_replay PRIVATE core)

foreach(source ${cli_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest -v ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli_${name} PROPERTIES ENVIRONMENT WHYWAIT_BUILD=${PROJECT_BINARY_DIR})
  if(name MATCHES "^test_live_") # they watch the real scheduler, which other tests would disturb
    set_tests_properties(cli_${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()

# The browsers run no C but the module's, so a build with sanitizers has nothing to add to them.
function(add_viewer_test name file browser)
  add_test(NAME viewer_${name} COMMAND node --test tests/viewer/${file}.test.js
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(viewer_${name} PROPERTIES
                       ENVIRONMENT "WHYWAIT_BUILD=${PROJECT_BINARY_DIR};WHYWAIT_BROWSER=${browser}")
endfunction()
add_viewer_test(answers answers none)
if(NOT WHYWAIT_SANITIZE)
  file(GLOB browser_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/viewer/*.test.js)
  list(FILTER browser_tests EXCLUDE REGEX "/answers.test.js$")
  foreach(path ${browser_tests})
    get_filename_component(file ${path} NAME_WE)
    add_viewer_test(${file}_chromium ${file} chromium)
    add_viewer_test(${file}_firefox ${file} firefox)
  endforeach()
endif()
