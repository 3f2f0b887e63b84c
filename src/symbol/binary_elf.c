/* What a binary's ELF file and debug file say. */
#include "symbol/binary.h"

#include "base/text.h"
#include "symbol/demangle.h"
#include "symbol/elfutils.h"
#include "symbol/locate.h"

/* libdw reads all of a file's DWARF at once. This much takes some tenths of a second. */
enum { MOST_DWARF_BYTES = 64 << 20, SMALL_DWARF_BYTES = 4 << 20 };

struct ww_segment {
    GElf_Phdr header;
};

void ww_binary_close(struct ww_binary *binary)
{
    for (size_t i = 0; i < binary->rules.count; i++)
        free(binary->rules.items[i].row);
    if (binary->eh_frame)
        dwarf_cfi_end(binary->eh_frame);
    dwarf_end(binary->dwarf);
    ww_live_file_destroy(binary->debug_file.live);
    ww_elf_close(&binary->debug_file);
    ww_elf_close(&binary->file);
    ww_index_deinit(&binary->index);
    ww_symbols_deinit(&binary->functions);
    ww_symbols_deinit(&binary->variables);
    free(binary->segments.items);
    ww_line_index_deinit(&binary->lines);
    free(binary->rules.items);
    ww_map_deinit(&binary->rule_indices);
    ww_map_deinit(&binary->calls);
    ww_map_deinit(&binary->epilogues);
    ww_map_deinit(&binary->frame_heights);
}

void ww_binary_unload(struct ww_binary *binary)
{
    if (!binary->live || !binary->searched)
        return;
    struct ww_binary kept = {.path = binary->path,
                             .id = binary->id,
                             .live = binary->live,
                             .key = binary->key,
                             .idle_since = binary->idle_since,
                             .users = binary->users,
                             .frames = binary->frames,
                             .frame_indices = binary->frame_indices};
    ww_binary_close(binary);
    *binary = kept;
}

size_t ww_binary_loaded_bytes(const struct ww_binary *binary)
{
    enum { PER_RULE = 1024, PER_NAMED_SYMBOL = 96, DWARF_GROWTH = 2 }; /* with libdw's caches */
    return ww_elf_filled_bytes(&binary->file) + ww_elf_filled_bytes(&binary->debug_file) +
           ww_index_bytes(&binary->index) +
           (binary->functions.symbols.count + binary->variables.symbols.count) * PER_NAMED_SYMBOL +
           binary->rules.count * PER_RULE +
           (binary->dwarf ? ww_elf_dwarf_size(dwarf_getelf(binary->dwarf)) * DWARF_GROWTH : 0);
}

void ww_binary_preload(struct ww_binary *binary)
{
    enum { SMALL_FILE = 128 << 10 };
    if (!binary->live || binary->live->first.size > SMALL_FILE)
        return;
    binary->searched = binary->was_read = true;
    binary->file = ww_elf_from_live(binary->live);
    ww_elf_fill(&binary->file, 0, binary->file.image_size);
}

/* True only the first time. */
static bool is_due(bool *done)
{
    bool was_done = *done;
    *done = true;
    return !was_done;
}

static void load_layout(struct ww_binary *binary, const struct ww_symbol_search *search)
{
    binary->was_read = true;
    if (is_due(&binary->searched))
        binary->file = ww_locate_binary(binary, search);
    if (!is_due(&binary->loaded.layout) || !binary->file.elf)
        return;
    GElf_Phdr part;
    for (int i = 0; gelf_getphdr(binary->file.elf, i, &part); i++)
        if (part.p_type == PT_LOAD && !WW_VEC_PUSH(&binary->segments, (struct ww_segment){part}))
            return;
}

/* Finds the address that the linker gave to a place in the file. */
static bool find_address(struct ww_binary *binary, const struct ww_symbol_search *search,
                         uint64_t offset, uint64_t *address)
{
    load_layout(binary, search);
    for (size_t i = 0; i < binary->segments.count; i++) {
        const GElf_Phdr *segment = &binary->segments.items[i].header;
        *address = offset - segment->p_offset + segment->p_vaddr;
        if (offset - segment->p_offset < segment->p_filesz)
            return true;
    }
    return false;
}

static const struct ww_elf_file *debug_file(struct ww_binary *binary,
                                            const struct ww_symbol_search *search)
{
    if (is_due(&binary->loaded.debug_file))
        binary->debug_file = ww_locate_debug_file(binary, search);
    return &binary->debug_file;
}

static Dwarf *dwarf_of(struct ww_binary *binary, const struct ww_symbol_search *search)
{
    if (is_due(&binary->loaded.dwarf)) {
        const struct ww_elf_file *file =
            ww_elf_dwarf_size(binary->file.elf) ? &binary->file : debug_file(binary, search);
        uint64_t size = ww_elf_dwarf_size(file->elf);
        binary->lines.file = file;
        if (size && size <= (search->saves_memory ? SMALL_DWARF_BYTES : MOST_DWARF_BYTES) &&
            ww_elf_fill_dwarf(file))
            binary->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    }
    return binary->dwarf;
}

static const struct ww_symbol_index *index_of(struct ww_binary *binary,
                                              const struct ww_symbol_search *search)
{
    struct ww_symbol_index *index = &binary->index;
    if (!is_due(&binary->loaded.index))
        return index;
    uint64_t base = binary->segments.items[0].header.p_vaddr;
    uint64_t size = 0;
    for (size_t i = 0; i < binary->segments.count; i++) {
        const GElf_Phdr *segment = &binary->segments.items[i].header;
        size = WW_MAX(size, segment->p_vaddr + segment->p_memsz - base);
    }
    binary->is_stripped = !ww_index_load(index, &binary->file, SHT_SYMTAB, base, size) &&
                          !ww_index_load(index, debug_file(binary, search), SHT_SYMTAB, base, size);
    if (binary->is_stripped)
        ww_index_load(index, &binary->file, SHT_DYNSYM, base, size);
    return index;
}

/* `type` is STT_FUNC or STT_OBJECT. The name is NULL if no symbol covers the address. It may lie in
 * `room`. */
static struct ww_symbol symbol_at(struct ww_binary *binary, const struct ww_symbol_search *search,
                                  int type, uint64_t address, char room[WW_LONGEST_SYMBOL])
{
    bool is_function = type == STT_FUNC;
    struct ww_symbol indexed = ww_index_find(index_of(binary, search), type, address, room);
    struct ww_symbol_table *others = is_function ? &binary->functions : &binary->variables;
    if (binary->is_stripped &&
        is_due(is_function ? &binary->loaded.functions : &binary->loaded.variables)) {
        struct ww_elf_file mini = ww_elf_mini_debug(&binary->file);
        ww_symbols_add_elf(others, mini.elf, type);
        ww_elf_close(&mini);
        if (is_function)
            ww_symbols_add_go(others, &binary->file);
    }
    const struct ww_symbol *other = indexed.name ? NULL : ww_symbol_at(others, address);
    return other ? *other : indexed;
}

/* The C library's debug file is often installed and takes long to unpack, while its lines help
 * nobody and its .eh_frame is complete. */
static bool is_c_library(const struct ww_binary *binary, const struct ww_names *names)
{
    const char *module = ww_binary_module(binary, names);
    return ww_starts_with(module, "libc.so") || ww_starts_with(module, "ld-linux");
}

static bool is_in_plt(Elf *elf, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;
    for (size_t i = 0; i < WW_LENGTH(sections); i++)
        if (ww_elf_section(elf, sections[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

static Dwarf_Frame *row_at(Dwarf_CFI *information, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    return information && dwarf_cfi_addrframe(information, address, &row) == 0 ? row : NULL;
}

struct ww_unwind_rule ww_binary_rule(struct ww_binary *binary,
                                     const struct ww_symbol_search *search, uint64_t offset)
{
    uint64_t known = ww_map_get(&binary->rule_indices, offset);
    if (known)
        return binary->rules.items[known - 1];
    struct ww_unwind_rule rule = {0};
    uint64_t address;
    if (!find_address(binary, search, offset, &address))
        return rule;
    if (is_due(&binary->loaded.eh_frame) && ww_eh_frame_prepare(&binary->file, &binary->fdes))
        binary->eh_frame = dwarf_getcfi_elf(binary->file.elf);
    if (ww_eh_frame_fill(&binary->file, &binary->fdes, address))
        rule.row = row_at(binary->eh_frame, address);
    rule.is_exact = rule.row != NULL;
    rule.into = rule.row ? (uint32_t)(address - ww_eh_frame_start(&binary->fdes, address)) : 0;
    rule.is_stub = !rule.row && is_in_plt(binary->file.elf, address);
    if (!rule.row && !rule.is_stub && !is_c_library(binary, search->names))
        rule.row = row_at(dwarf_getcfi(dwarf_of(binary, search)), address);
    if (!WW_VEC_PUSH(&binary->rules, rule)) {
        free(rule.row);
        return (struct ww_unwind_rule){0};
    }
    ww_map_put(&binary->rule_indices, offset, binary->rules.count);
    return rule;
}

static ww_name demangle(struct ww_names *names, const char *symbol)
{
    enum { LONGEST = 511 };
    char *plain = ww_demangle(symbol);
    const char *text = plain ? plain : symbol;
    ww_name name = ww_names_add(names, text, WW_MIN(strcspn(text, "\n"), LONGEST));
    free(plain);
    return name;
}

uint64_t ww_binary_look_up(struct ww_binary *binary, const struct ww_symbol_search *search,
                           uint64_t offset, bool is_return, struct ww_frame *frame)
{
    uint64_t address;
    if (!find_address(binary, search, offset - is_return, &address))
        return offset;
    char room[WW_LONGEST_SYMBOL];
    const char *name = symbol_at(binary, search, STT_FUNC, address, room).name;
    if (!name && ww_binary_rule(binary, search, offset - is_return).is_exact) {
        uint64_t start = ww_eh_frame_start(&binary->fdes, address);
        offset -= is_return + address - start;
        /* Assembly often leaves a symbol's size out. */
        struct ww_symbol symbol = symbol_at(binary, search, STT_FUNC, start, room);
        name = symbol.size == 1 ? symbol.name : NULL;
    }
    frame->function = name ? demangle(search->names, name) : 0;
    Dwarf *dwarf = name && !is_c_library(binary, search->names) ? dwarf_of(binary, search) : NULL;
    const char *file = dwarf ? ww_line_at(&binary->lines, dwarf, address, &frame->line) : NULL;
    frame->file = file ? ww_names_add_string(search->names, file) : 0;
    frame->flags = name ? ww_go_frame_flags(name, file) : 0;
    return offset;
}

ww_name ww_binary_variable(struct ww_binary *binary, const struct ww_symbol_search *search,
                           uint64_t offset, uint64_t size, uint64_t distance)
{
    load_layout(binary, search);
    const GElf_Phdr *code = NULL;
    for (size_t i = 0; i < binary->segments.count; i++) {
        const GElf_Phdr *segment = &binary->segments.items[i].header;
        if (!code && segment->p_flags & PF_X && segment->p_offset < offset + size &&
            offset < segment->p_offset + segment->p_filesz)
            code = segment;
        uint64_t address = code ? offset - code->p_offset + code->p_vaddr + distance : 0;
        if (!code || !(segment->p_flags & PF_W) || address - segment->p_vaddr >= segment->p_memsz)
            continue;
        char room[WW_LONGEST_SYMBOL];
        const char *name = symbol_at(binary, search, STT_OBJECT, address, room).name;
        return name ? demangle(search->names, name) : 0;
    }
    return 0;
}

void ww_binary_list_variables(struct ww_binary *binary, const struct ww_symbol_search *search,
                              uint64_t offset, struct ww_map *distances)
{
    load_layout(binary, search);
    for (size_t i = 0; i < binary->segments.count; i++) {
        const GElf_Phdr *segment = &binary->segments.items[i].header;
        if (offset - segment->p_offset >= segment->p_filesz)
            continue;
        ww_index_list(index_of(binary, search), offset - segment->p_offset + segment->p_vaddr,
                      distances);
        return;
    }
}

/* `end` has 8 bytes before it. The calls are E8 with 4 bytes, and FF /2 with an operand. */
static bool ends_with_x86_call(const uint8_t *end)
{
    for (int length = 2; length <= 7; length++) {
        int mode = end[1 - length] >> 6;
        int base = end[1 - length] & 7;
        bool has_index = mode != 3 && base == 4;
        if (has_index && length > 2)
            base = end[2 - length] & 7;
        int displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
        if (end[-length] == 0xff && (end[1 - length] >> 3 & 7) == 2 &&
            length == 2 + has_index + displacement)
            return true;
    }
    return end[-5] == 0xe8;
}

/* BL, or BLR with or without pointer authentication. */
static bool is_arm64_call(uint32_t instruction)
{
    return instruction >> 26 == 0x25 || (instruction & 0xfefff000) == 0xd63f0000;
}

bool ww_binary_follows_call(struct ww_binary *binary, const struct ww_symbol_search *search,
                            uint64_t offset)
{
    enum { NO = 1, YES };
    uint64_t known = ww_map_get(&binary->calls, offset);
    if (known)
        return known == YES;
    load_layout(binary, search);
    uint8_t code[8];
    GElf_Ehdr header;
    if (!gelf_getehdr(binary->file.elf, &header) ||
        !ww_elf_read(&binary->file, offset - sizeof code, code, sizeof code))
        return true;
    bool follows = header.e_machine == EM_X86_64    ? ends_with_x86_call(code + sizeof code)
                   : header.e_machine == EM_AARCH64 ? is_arm64_call(ww_load32(code + 4, false))
                                                    : true;
    ww_map_put(&binary->calls, offset, follows ? YES : NO);
    return follows;
}
