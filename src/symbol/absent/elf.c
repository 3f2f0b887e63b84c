/* Without libelf and libdw, no binary is opened: a frame is a module and an offset. */
#include "symbol/unwind.h"

#define LACKING "this build of whywait cannot read ELF files, which needs libelf and libdw"

uint64_t ww_binary_look_up(struct ww_binary *binary, const struct ww_symbol_search *search,
                           uint64_t offset, bool is_return, struct ww_frame *frame)
{
    (void)binary, (void)is_return, (void)frame;
    if (search->warnings)
        ww_warn(search->warnings, "programs' frames stay addresses, even with --symfs: " LACKING);
    return offset;
}

ww_name ww_binary_variable(struct ww_binary *binary, const struct ww_symbol_search *search,
                           uint64_t offset, uint64_t size, uint64_t distance)
{
    (void)binary, (void)search, (void)offset, (void)size, (void)distance;
    return 0;
}

void ww_binary_list_variables(struct ww_binary *binary, const struct ww_symbol_search *search,
                              uint64_t offset, struct ww_map *distances)
{
    (void)binary, (void)search, (void)offset, (void)distances;
}

void ww_binary_unload(struct ww_binary *binary)
{
    (void)binary;
}

size_t ww_binary_loaded_bytes(const struct ww_binary *binary)
{
    (void)binary;
    return 0;
}

void ww_binary_preload(struct ww_binary *binary)
{
    (void)binary;
}

void ww_binary_close(struct ww_binary *binary)
{
    (void)binary;
}

void ww_unwind_guided(struct ww_spaces *spaces, ww_view view, const struct ww_user_stack *stack,
                      struct ww_unwind_guide guide, struct ww_unwound *result)
{
    int pc = stack->architecture == WW_ARM64 ? WW_ARM64_PC : WW_X86_64_PC;
    (void)view, (void)guide;
    result->frames[0] = (struct ww_unwound_frame){stack->registers[pc], WW_IN_REGISTER, false};
    result->depth = stack->valid >> pc & 1;
    result->needed = 0;
    result->unmapped = 0;
    result->end = WW_UNWIND_NO_RULE;
    if (spaces->warnings)
        ww_warn(spaces->warnings, "user stacks have only their first frame: " LACKING);
}

struct ww_error *ww_symbols_load_vmlinux(struct ww_symbol_table *table, const char *path)
{
    (void)table;
    return ww_error_new(WW_ERROR_USAGE, "%s: " LACKING "; use --kallsyms", path);
}

struct ww_error *ww_fetcher_create(struct ww_listener listener, struct ww_fetcher **fetcher)
{
    (void)listener, (void)fetcher;
    return ww_error_new(WW_ERROR_USAGE, "--debuginfod: " LACKING);
}

void ww_fetcher_destroy(struct ww_fetcher *fetcher)
{
    (void)fetcher;
}

struct ww_build_id ww_build_id_of_live(struct ww_live_file *live)
{
    (void)live;
    return (struct ww_build_id){0};
}

struct ww_elf_file ww_elf_own_vdso(void)
{
    return (struct ww_elf_file){0};
}
