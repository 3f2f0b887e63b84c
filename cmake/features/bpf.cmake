# The eBPF recorder. Its programs are compiled here and embedded, so users need only libbpf.
option(WHYWAIT_BPF "Record with eBPF, where libbpf and clang are at hand" ON)
list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
if(WHYWAIT_LIVE AND WHYWAIT_BPF AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  pkg_check_modules(LIBBPF IMPORTED_TARGET libbpf>=1.0)
  find_program(BPF_COMPILER clang)
  find_program(BPF_STRIP llvm-strip)
endif()
if(WHYWAIT_LIVE AND WHYWAIT_BPF AND LIBBPF_FOUND AND BPF_COMPILER)
  set(probes ${PROJECT_SOURCE_DIR}/src/live/bpf/kernel/probes.bpf.c)
  file(GLOB probe_headers CONFIGURE_DEPENDS src/live/bpf/kernel/*.h)
  set(probe_flags -target bpf -O2 -g -Wall -Wextra -Wno-missing-field-initializers
      -DWW_TARGET_${CMAKE_SYSTEM_PROCESSOR} -I${PROJECT_SOURCE_DIR}/src
      -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
      -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.)
  list(JOIN probe_flags "\n" flag_lines)
  # For the linter.
  file(CONFIGURE OUTPUT ${generated}/probes/compile_flags.txt CONTENT "${flag_lines}\n")
  if(BPF_STRIP) # DWARF is most of the object, and only BTF is needed
    set(strip_probes COMMAND ${BPF_STRIP} -g ${generated}/probes.bpf.o)
  endif()
  add_custom_command(OUTPUT ${generated}/probes.bpf.o
                     COMMAND ${BPF_COMPILER} ${probe_flags} -c ${probes} -o ${generated}/probes.bpf.o
                     ${strip_probes}
                     DEPENDS ${probes} ${probe_headers} src/live/bpf/records.h
                             src/live/bpf/futex_owner.h src/live/bpf/wait_facts.h src/model/transfer.h src/model/drops.h
                             src/live/labels/window.h)
  set_source_files_properties(src/live/bpf/loader.c PROPERTIES
                              OBJECT_DEPENDS ${generated}/probes.bpf.o
                              COMPILE_DEFINITIONS WW_PROBES_OBJECT="${generated}/probes.bpf.o")
  list(FILTER sources EXCLUDE REGEX "/src/live/bpf/no_loader.c$")
  list(APPEND libraries PkgConfig::LIBBPF)
else()
  list(FILTER sources EXCLUDE REGEX "/src/live/bpf/loader.c$")
endif()
