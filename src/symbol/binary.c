#include "symbol/binary.h"

#include <inttypes.h>

struct ww_binary *ww_binary_create(const struct ww_names *names, ww_name path,
                                   struct ww_build_id id)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
    struct ww_binary *binary = calloc(1, sizeof *binary);
    if (!binary)
        return NULL;
    *binary = (struct ww_binary){.path = path, .id = id};
    for (size_t i = 0; path && i < WW_LENGTH(anonymous); i++)
        binary->is_anonymous |=
            strncmp(ww_names_text(names, path), anonymous[i], strlen(anonymous[i])) == 0;
    return binary;
}

void ww_binary_destroy(struct ww_binary *binary)
{
    if (!binary)
        return;
    ww_binary_close(binary);
    ww_live_file_destroy(binary->live);
    ww_binary_forget_frames(binary);
    free(binary);
}

void ww_binary_forget_frames(struct ww_binary *binary)
{
    free(binary->frames.items);
    memset(&binary->frames, 0, sizeof binary->frames);
    ww_map_deinit(&binary->frame_indices);
}

const char *ww_binary_module(const struct ww_binary *binary, const struct ww_names *names)
{
    const char *path = ww_names_text(names, binary->path);
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static struct ww_frame describe(struct ww_binary *binary, const struct ww_symbol_search *search,
                                uint64_t offset, bool is_return)
{
    const char *module = ww_binary_module(binary, search->names);
    struct ww_frame frame = {.module = ww_names_add_string(search->names, module)};
    offset = ww_binary_look_up(binary, search, offset, is_return, &frame);
    if (!frame.function) {
        char text[512];
        snprintf(text, sizeof text, "%.400s+0x%" PRIx64, module, offset);
        frame.function = ww_names_add(search->names, text, strcspn(text, "\n"));
        frame.flags = WW_FRAME_UNNAMED;
    }
    return frame;
}

struct ww_frame ww_binary_frame(struct ww_binary *binary, const struct ww_symbol_search *search,
                                uint64_t offset, bool is_return)
{
    uint64_t key = offset * 2 + is_return;
    uint64_t known = ww_map_get(&binary->frame_indices, key);
    if (known)
        return binary->frames.items[known - 1];
    struct ww_frame frame = describe(binary, search, offset, is_return);
    if (WW_VEC_PUSH(&binary->frames, frame))
        ww_map_put(&binary->frame_indices, key, binary->frames.count);
    return frame;
}
