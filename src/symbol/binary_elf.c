/* What a binary's ELF file and debug file say. */
#include "symbol/binary.h"

#include "symbol/demangle.h"
#include "symbol/elfutils.h"
#include "symbol/locate.h"

/* libdw reads all of a file's DWARF at once. This much takes some tenths of a second. */
enum { MOST_DWARF_BYTES = 64 << 20, SMALL_DWARF_BYTES = 4 << 20 };

struct ww_segment {
    GElf_Phdr header;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void ww_binary_close(struct ww_binary *binary)
{
    for (size_t i = 0; i < binary->rules.count; i++)
        free(binary->rules.items[i].row);
    if (binary->eh_frame)
        dwarf_cfi_end(binary->eh_frame);
    dwarf_end(binary->dwarf);
    ww_elf_close(&binary->debug_file);
    ww_elf_close(&binary->file);
    ww_symbols_deinit(&binary->functions);
    ww_symbols_deinit(&binary->variables);
    free(binary->segments.items);
    free(binary->lines.ranges.items);
    free(binary->rules.items);
    ww_map_deinit(&binary->rule_indices);
    ww_map_deinit(&binary->calls);
}

/* libelf keeps each section that it has read, so the file is opened anew. */
void ww_binary_unload(struct ww_binary *binary)
{
    if (!binary->loaded.layout || !binary->file.elf || binary->file.image)
        return;
    struct ww_binary kept = {.path = binary->path,
                             .id = binary->id,
                             .searched = true,
                             .file = ww_elf_reopen(&binary->file),
                             .seen_in = binary->seen_in,
                             .stamp = binary->stamp,
                             .key = binary->key,
                             .idle_since = binary->idle_since,
                             .users = binary->users,
                             .frames = binary->frames,
                             .frame_indices = binary->frame_indices};
    ww_binary_close(binary);
    *binary = kept;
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

static Elf *debug_file(struct ww_binary *binary, const struct ww_symbol_search *search)
{
    if (is_due(&binary->loaded.debug_file))
        binary->debug_file = ww_locate_debug_file(binary, search);
    return binary->debug_file.elf;
}

static Dwarf *dwarf_of(struct ww_binary *binary, const struct ww_symbol_search *search)
{
    if (is_due(&binary->loaded.dwarf)) {
        Elf *elf =
            ww_elf_dwarf_size(binary->file.elf) ? binary->file.elf : debug_file(binary, search);
        uint64_t size = ww_elf_dwarf_size(elf);
        if (size && size <= (search->saves_memory ? SMALL_DWARF_BYTES : MOST_DWARF_BYTES))
            binary->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    }
    return binary->dwarf;
}

static void load_symbols(struct ww_binary *binary, const struct ww_symbol_search *search,
                         struct ww_symbol_table *table, int type)
{
    if (ww_symbols_add_elf(table, binary->file.elf, type) ||
        ww_symbols_add_elf(table, debug_file(binary, search), type))
        return;
    struct ww_elf_file mini = ww_elf_mini_debug(binary->file.elf);
    ww_symbols_add_elf(table, mini.elf, type);
    ww_elf_close(&mini);
    if (type == STT_FUNC)
        ww_symbols_add_go(table, &binary->file);
}

/* The C library's debug file is often installed and takes long to unpack, while its lines help
 * nobody and its .eh_frame is complete. */
static bool is_c_library(const struct ww_binary *binary, const struct ww_names *names)
{
    const char *module = ww_binary_module(binary, names);
    return starts_with(module, "libc.so") || starts_with(module, "ld-linux");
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
    if (is_due(&binary->loaded.eh_frame))
        binary->eh_frame = dwarf_getcfi_elf(binary->file.elf);
    rule.row = row_at(binary->eh_frame, address);
    rule.is_exact = rule.row != NULL;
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

/* Where the last FDE before the address starts, or else the address. libdw does not tell, but
 * .eh_frame_hdr lists the starts in order, and all linkers encode that list alike. */
static uint64_t start_of_fde(Elf *elf, uint64_t address)
{
    enum { LIST = 12, ENTRY = 8 };
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(ww_elf_section(elf, ".eh_frame_hdr", &header), NULL);
    const uint8_t *bytes = data ? data->d_buf : NULL;
    if (!bytes || data->d_size < LIST || (bytes[1] & 7) != DW_EH_PE_udata4 ||
        bytes[2] != DW_EH_PE_udata4 || bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return address;
    bool big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
    uint64_t found = address;
    size_t high = WW_MIN(ww_load32(bytes + 8, big_endian), (data->d_size - LIST) / ENTRY);
    for (size_t low = 0; low < high;) {
        size_t middle = (low + high) / 2;
        int64_t distance = (int32_t)ww_load32(bytes + LIST + middle * ENTRY, big_endian);
        if (header.sh_addr + (uint64_t)distance <= address) {
            found = header.sh_addr + (uint64_t)distance;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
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
    if (is_due(&binary->loaded.functions))
        load_symbols(binary, search, &binary->functions, STT_FUNC);
    const struct ww_symbol *symbol = ww_symbol_at(&binary->functions, address);
    if (!symbol && ww_binary_rule(binary, search, offset - is_return).is_exact) {
        uint64_t start = start_of_fde(binary->file.elf, address);
        offset -= is_return + address - start;
        /* Assembly often leaves a symbol's size out. */
        symbol = ww_symbol_at(&binary->functions, start);
        symbol = symbol && symbol->size == 1 ? symbol : NULL;
    }
    frame->function = symbol ? demangle(search->names, symbol->name) : 0;
    Dwarf *dwarf = symbol && !is_c_library(binary, search->names) ? dwarf_of(binary, search) : NULL;
    const char *file = dwarf ? ww_line_at(&binary->lines, dwarf, address, &frame->line) : NULL;
    frame->file = file ? ww_names_add_string(search->names, file) : 0;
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
        if (is_due(&binary->loaded.variables))
            load_symbols(binary, search, &binary->variables, STT_OBJECT);
        const struct ww_symbol *symbol = ww_symbol_at(&binary->variables, address);
        return symbol ? demangle(search->names, symbol->name) : 0;
    }
    return 0;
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
