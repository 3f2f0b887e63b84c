/* Gathers what naming needs: mappings, build ids, deferred call chains and the kernel's symbols. */
#include "read/perf_data/stacks.h"

enum { MISC_EXEC = 0x2000, MISC_HAS_BUILD_ID = 0x4000 };

#define KERNEL_NAME "[kernel.kallsyms]"

static struct ww_build_id read_build_id(struct ww_cursor *body, size_t size)
{
    return ww_build_id_from(ww_cursor_take(body, WW_BUILD_ID_SIZE), size);
}

static bool note_mapping(struct ww_perf_stacks *stacks, struct ww_mapping change, uint32_t type,
                         uint16_t misc, struct ww_cursor body)
{
    struct ww_build_id id = {0};
    uint64_t inode = 0;
    change.start = ww_cursor_u64(&body);
    change.size = ww_cursor_u64(&body);
    change.offset = ww_cursor_u64(&body);
    if (type == WW_PERF_MMAP2) {
        struct ww_cursor identity = ww_cursor_split(&body, 32);
        size_t size = ww_cursor_u8(&identity);
        ww_cursor_take(&identity, 3);
        if (misc & MISC_HAS_BUILD_ID)
            id = read_build_id(&identity, size);
        else if (ww_cursor_take(&identity, 4))
            inode = ww_cursor_u64(&identity);
    }
    const char *path = ww_cursor_string(&body);
    if (strcmp(path, KERNEL_NAME "_text") == 0) {
        stacks->kernel_start = change.offset;
        stacks->kernel_id = id.size ? id : stacks->kernel_id;
    }
    if (body.failed || (misc & WW_PERF_MODE) == WW_PERF_IN_KERNEL)
        return true;
    change.binary = ww_spaces_binary(&stacks->spaces,
                                     ww_names_add_string(stacks->spaces.names, path), id, inode);
    return change.binary && ww_spaces_add(&stacks->spaces, change);
}

static bool note_record(struct ww_perf_stacks *stacks, uint32_t type, uint16_t misc,
                        struct ww_cursor body)
{
    /* perf gives all its events the same trailer. */
    size_t back = stacks->file->attrs.items->time_back;
    struct ww_mapping change = {0};
    if (back && back <= ww_cursor_left(&body))
        change.time = ww_time_ns(ww_load64(body.end - back, body.big_endian));
    change.pid = (int32_t)ww_cursor_u32(&body);
    change.parent = (int32_t)ww_cursor_u32(&body);
    if (type == WW_PERF_MMAP || type == WW_PERF_MMAP2)
        return note_mapping(stacks, change, type, misc, body);
    change.kind = type == WW_PERF_FORK ? WW_FORKED : WW_EXECS;
    bool matters =
        type == WW_PERF_FORK ? change.time && change.parent != change.pid : (misc & MISC_EXEC) != 0;
    return !matters || ww_spaces_add(&stacks->spaces, change);
}

static bool note_deferred_chain(struct ww_perf_stacks *stacks, struct ww_cursor body)
{
    uint64_t cookie = ww_cursor_u64(&body);
    uint64_t count = ww_cursor_u64(&body);
    struct ww_cursor chain = ww_cursor_split(&body, 8 * WW_MIN(count, UINT16_MAX));
    if (body.failed)
        return true;
    uint64_t content = ww_hash_bytes(chain.at, ww_cursor_left(&chain));
    uint64_t place = ww_map_get(&stacks->deferred_by_content, content);
    if (!place) {
        place = stacks->deferred.count + 1;
        if (!WW_VEC_RESERVE(&stacks->deferred, place + count) ||
            !ww_map_put(&stacks->deferred_by_content, content, place))
            return false;
        stacks->deferred.items[stacks->deferred.count++] = count;
        while (count--)
            stacks->deferred.items[stacks->deferred.count++] = ww_cursor_u64(&chain);
    }
    return ww_map_put(&stacks->deferred_by_cookie, cookie, place);
}

static struct ww_error *gather(void *context, const uint8_t *data, size_t size, size_t *used)
{
    struct ww_perf_stacks *stacks = context;
    struct ww_cursor rest = ww_cursor_over(data, size, stacks->file->big_endian);
    for (*used = 0;; *used = (size_t)(rest.at - data)) {
        uint32_t type = ww_cursor_u32(&rest);
        uint16_t misc = ww_cursor_u16(&rest);
        struct ww_cursor body =
            ww_cursor_split(&rest, (uint64_t)ww_cursor_u16(&rest) - WW_PERF_RECORD_HEADER);
        if (rest.failed || ww_perf_is_container(type))
            return NULL;
        if (type == WW_PERF_DEFERRED_CHAIN && !note_deferred_chain(stacks, body))
            return ww_error_no_memory();
        if ((type == WW_PERF_MMAP || type == WW_PERF_MMAP2 || type == WW_PERF_FORK ||
             type == WW_PERF_COMM) &&
            !note_record(stacks, type, misc, body))
            return ww_error_no_memory();
    }
}

static struct ww_error *read_build_ids(struct ww_perf_stacks *stacks)
{
    for (struct ww_cursor list = stacks->file->build_ids; ww_cursor_left(&list) && !list.failed;) {
        ww_cursor_take(&list, 6);
        struct ww_cursor entry =
            ww_cursor_split(&list, (uint64_t)ww_cursor_u16(&list) - WW_PERF_RECORD_HEADER);
        ww_cursor_u32(&entry);
        struct ww_build_id id = read_build_id(&entry, WW_BUILD_ID_SIZE);
        ww_cursor_u32(&entry);
        const char *path = ww_cursor_string(&entry);
        if (strcmp(path, KERNEL_NAME) == 0)
            stacks->kernel_id = id;
        else if (!ww_spaces_list_id(&stacks->spaces,
                                    ww_names_add_string(stacks->spaces.names, path), id))
            return ww_error_no_memory();
    }
    return NULL;
}

/* Tries the running kernel if it is the recorded one, then the copy that perf keeps. */
static void look_for_kernel(struct ww_perf_stacks *stacks)
{
    struct ww_build_id running = ww_build_id_of_running_kernel();
    char path[4096] = "/proc/kallsyms";
    if (!stacks->kernel_id.size || !stacks->kernel_start)
        return;
    if (!ww_build_id_equal(&running, &stacks->kernel_id))
        snprintf(path, sizeof path, "%s/.debug/" KERNEL_NAME "/%s/kallsyms",
                 getenv("HOME") ? getenv("HOME") : "", ww_build_id_hex(&stacks->kernel_id).text);
    ww_error_destroy(ww_symbols_load_kallsyms(&stacks->kernel, path));
}

static struct ww_error *load_kernel(struct ww_perf_stacks *stacks)
{
    const struct ww_source *source = stacks->file->source;
    const struct ww_read_options *options = source->options;
    struct ww_symbol_table *kernel = &stacks->kernel;
    struct ww_cursor kept = stacks->file->kallsyms;
    if (options->kallsyms) {
        WW_TRY(ww_symbols_load_kallsyms(kernel, options->kallsyms));
        if (!kernel->symbols.count)
            return ww_error_new(WW_ERROR_USAGE,
                                "%s lists no functions; copy /proc/kallsyms as root",
                                options->kallsyms);
    } else if (options->vmlinux) {
        WW_TRY(ww_symbols_load_vmlinux(kernel, options->vmlinux));
        if (stacks->kernel_id.size && !ww_build_id_equal(&stacks->kernel_id, &kernel->build_id)) {
            ww_symbols_deinit(kernel);
            ww_warn(source->warnings, "%s is not the build that was recorded", options->vmlinux);
        }
    } else if (ww_cursor_left(&kept)) {
        WW_TRY(ww_symbols_parse_kallsyms(kernel, kept.at, ww_cursor_left(&kept)));
    } else {
        look_for_kernel(stacks);
    }
    if (stacks->kernel_start && kernel->kernel_start)
        stacks->kernel_shift = stacks->kernel_start - kernel->kernel_start;
    /* Another boot moves the kernel as a whole, but each module by itself. */
    for (size_t i = 0; stacks->kernel_shift && i < kernel->symbols.count; i++)
        if (strcmp(kernel->symbols.items[i].name, "_etext") == 0)
            kernel->symbols.count = i;
    return NULL;
}

struct ww_error *ww_perf_stacks_create(struct ww_perf_file *file, ww_perf_walker *walk,
                                       struct ww_perf_stacks **stacks)
{
    struct ww_perf_stacks *made = *stacks = calloc(1, sizeof *made);
    if (!made)
        return ww_error_no_memory();
    made->file = file;
    made->spaces.names = file->source->names;
    made->spaces.warnings = file->source->warnings;
    made->spaces.root = file->source->options->symfs;
    made->spaces.fetcher = file->source->options->fetcher;
    WW_TRY(read_build_ids(made));
    WW_TRY(walk(file, gather, made));
    return load_kernel(made);
}

void ww_perf_stacks_destroy(struct ww_perf_stacks *stacks)
{
    if (!stacks)
        return;
    ww_spaces_deinit(&stacks->spaces);
    ww_symbols_deinit(&stacks->kernel);
    ww_map_deinit(&stacks->named);
    ww_map_deinit(&stacks->deferred_by_cookie);
    ww_map_deinit(&stacks->deferred_by_content);
    free(stacks->deferred.items);
    free(stacks);
}

ww_name ww_perf_kernel_function(void *context, uint64_t address)
{
    const struct ww_perf_stacks *stacks = context;
    const struct ww_symbol *symbol = ww_symbol_at(&stacks->kernel, address - stacks->kernel_shift);
    if (!stacks->kernel.symbols.count)
        ww_warn(stacks->spaces.warnings,
                "the traced kernel's symbols are not at hand, so its frames "
                "stay addresses; give its /proc/kallsyms with --kallsyms");
    return symbol ? ww_names_add_string(stacks->spaces.names, symbol->name) : 0;
}
