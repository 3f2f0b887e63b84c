/* What only the files that call libelf and libdw need. Other headers just name those libraries'
 * types, so that a build without them can use absent/elf.c. */
#ifndef WW_SYMBOL_ELFUTILS_H
#define WW_SYMBOL_ELFUTILS_H

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

/* NULL if there is none with contents. Accepts a NULL `elf`. */
Elf_Scn *ww_elf_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *ww_elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);

#endif
