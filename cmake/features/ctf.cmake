# LTTng's and other CTF traces. Building needs libbabeltrace2's headers only: the library is loaded
# when such a trace is read, so that other runs do not pay for loading it and GLib.
option(WHYWAIT_CTF "Read CTF traces, if libbabeltrace2 is found" ON)
if(WHYWAIT_CTF AND UNIX)
  pkg_check_modules(BABELTRACE babeltrace2)
endif()
if(WHYWAIT_CTF AND BABELTRACE_FOUND)
  set(babeltrace_file libbabeltrace2.so.0)
  if(APPLE)
    set(babeltrace_file ${BABELTRACE_LIBDIR}/libbabeltrace2.0.dylib)
  elseif(NOT BABELTRACE_PREFIX STREQUAL /usr)
    set(babeltrace_file ${BABELTRACE_LIBDIR}/${babeltrace_file})
  endif()
  set_source_files_properties(src/read/ctf/babeltrace.c PROPERTIES
    INCLUDE_DIRECTORIES "${BABELTRACE_INCLUDE_DIRS}"
    COMPILE_DEFINITIONS WW_BABELTRACE_FILE="${babeltrace_file}")
  list(APPEND libraries ${CMAKE_DL_LIBS})
  list(FILTER sources EXCLUDE REGEX "/src/read/ctf/absent.c$")
else()
  message(STATUS "No libbabeltrace2: CTF traces will be refused")
  list(APPEND lacking ctf)
  list(FILTER sources EXCLUDE REGEX "/src/read/ctf/(babeltrace|events|reading).c$|/posix/isolated.c$")
endif()
