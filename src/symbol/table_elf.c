/* Symbols from ELF files. */
#include "symbol/table.h"

#include "symbol/elfutils.h"

void ww_symbols_add_elf(struct ww_symbol_table *table, Elf *elf, int type)
{
    GElf_Shdr header = {0};
    Elf_Scn *full = ww_elf_section_of_type(elf, SHT_SYMTAB, &header);
    Elf_Scn *section = full ? full : ww_elf_section_of_type(elf, SHT_DYNSYM, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || !*name || symbol.st_shndx == SHN_UNDEF ||
            (GELF_ST_TYPE(symbol.st_info) != type && strcmp(name, "_text") != 0))
            continue;
        if (!ww_symbols_add(table, symbol.st_value, WW_MAX(symbol.st_size, 1),
                            GELF_ST_BIND(symbol.st_info) != STB_LOCAL, name, strcspn(name, "@")))
            break;
    }
    ww_symbols_sort(table);
}

struct ww_error *ww_symbols_load_vmlinux(struct ww_symbol_table *table, const char *path)
{
    struct ww_elf_file file = ww_elf_from_fd(ww_open_regular(path));
    if (!file.elf)
        return ww_error_new(WW_ERROR_USAGE, "%s is no uncompressed kernel image", path);
    table->build_id = ww_build_id_of_elf(file.elf);
    ww_symbols_add_elf(table, file.elf, STT_FUNC);
    ww_elf_close(&file);
    return NULL;
}
