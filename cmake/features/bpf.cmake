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
      -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
      -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.)
  if(CMAKE_SYSROOT)
    list(APPEND probe_flags --sysroot=${CMAKE_SYSROOT})
  endif()
  list(JOIN probe_flags "\n" flag_lines)
  # For the linter.
  file(CONFIGURE OUTPUT ${generated}/probes/compile_flags.txt CONTENT "${flag_lines}\n-DWW_DIRECT_READS\n")
  foreach(object probes direct_probes) # see kernel/reads.h
    set(path ${generated}/${object}.bpf.o)
    if(object STREQUAL direct_probes)
      list(APPEND probe_flags -DWW_DIRECT_READS)
    endif()
    if(BPF_STRIP) # DWARF is most of the object, and only BTF is needed
      set(strip_probes COMMAND ${BPF_STRIP} -g ${path})
    endif()
    add_custom_command(OUTPUT ${path}
                       COMMAND ${BPF_COMPILER} ${probe_flags} -c ${probes} -o ${path}
                       ${strip_probes}
                       DEPENDS ${probes} ${probe_headers} src/live/bpf/records.h
                               src/live/bpf/futex_owner.h src/live/bpf/wait_facts.h src/model/transfer.h src/model/drops.h
                               src/live/labels/window.h)
    set_property(SOURCE src/live/bpf/loader.c APPEND PROPERTY OBJECT_DEPENDS ${path})
  endforeach()
  set_property(SOURCE src/live/bpf/loader.c PROPERTY COMPILE_DEFINITIONS WW_GENERATED="${generated}")
  # Link-time optimisation would lose the symbols of what its assembler includes.
  set_property(SOURCE src/live/bpf/loader.c PROPERTY COMPILE_OPTIONS -fno-lto)
  list(FILTER sources EXCLUDE REGEX "/src/live/bpf/no_loader.c$")
  list(APPEND libraries PkgConfig::LIBBPF)
else()
  list(FILTER sources EXCLUDE REGEX "/src/live/bpf/loader.c$")
endif()
