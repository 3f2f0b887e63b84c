#include "symbol/locate.h"

#include "symbol/elfutils.h"

#include <stdarg.h>
#include <sys/stat.h>

struct hunt {
    const struct ww_build_id *id;
    struct ww_elf_file found;
    bool saw_other_build;
    const struct ww_live_file *live; /* the binary, if it is a running process's */
};

static void consider(struct hunt *hunt, struct ww_elf_file file)
{
    struct ww_build_id id = ww_build_id_of_elf(file.elf);
    if (file.elf && hunt->id->size && !ww_build_id_equal(hunt->id, &id)) {
        hunt->saw_other_build = true;
        ww_elf_close(&file);
    }
    hunt->found = file;
}

WW_PRINTF(2, 3) static void try_path(struct hunt *hunt, const char *format, ...)
{
    char path[8192];
    if (hunt->found.elf)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct ww_live_file *live = hunt->live ? ww_live_file_for(hunt->live, path) : NULL;
    consider(hunt, hunt->live ? ww_elf_from_live(live) : ww_elf_from_fd(ww_open_regular(path)));
    if (!hunt->found.elf)
        ww_live_file_destroy(live);
}

/* perf keeps copies by build id, as `elf`, `debug` or `vdso`. */
static void try_perf_cache(struct hunt *hunt, const char *kind)
{
    struct ww_build_id_text hex = ww_build_id_hex(hunt->id);
    const char *home = getenv("HOME");
    if (hunt->id->size && home)
        try_path(hunt, "%s/.debug/.build-id/%.2s/%s/%s", home, hex.text, hex.text + 2, kind);
}

/* Without a build id, only the inode tells the recorded file from one that took its place, or from
 * that of another machine or container. An overlay may set the number's high bits. */
static bool is_other_file(const struct ww_binary *binary, const struct ww_elf_file *file)
{
    struct stat status;
    return !binary->id.size && binary->inode && file->elf && fstat(file->fd, &status) == 0 &&
           (uint32_t)status.st_ino != (uint32_t)binary->inode;
}

struct ww_elf_file ww_locate_binary(const struct ww_binary *binary,
                                    const struct ww_symbol_search *search)
{
    const char *path = ww_names_text(search->names, binary->path);
    struct hunt hunt = {.id = &binary->id};
    if (binary->live)
        return ww_elf_from_live(binary->live);
    if (strcmp(path, "[vdso]") == 0 && binary->id.size) {
        consider(&hunt, ww_elf_own_vdso());
        try_perf_cache(&hunt, "vdso");
    }
    if (path[0] != '/' || binary->is_anonymous)
        return hunt.found;
    try_path(&hunt, "%s%s", search->root ? search->root : "", path);
    if (search->root) {
        try_path(&hunt, "%s%s", search->root, strrchr(path, '/'));
    } else if (is_other_file(binary, &hunt.found)) {
        ww_elf_close(&hunt.found);
        if (search->warnings)
            ww_warn(search->warnings,
                    "%s is not the file that was recorded, and no build id was, so its frames stay "
                    "addresses; give the right one with --symfs (/ if this is a copy of it)",
                    path);
    }
    try_perf_cache(&hunt, "elf");
    if (!hunt.found.elf)
        consider(&hunt, ww_elf_from_fd(ww_fetch(search->fetcher, WW_FETCH_BINARY, hunt.id, path)));
    if (hunt.saw_other_build && !hunt.found.elf && search->warnings)
        ww_warn(search->warnings,
                "%s is not the build that was recorded (build id %s), so its frames stay "
                "addresses; give the right one with --symfs",
                path, ww_build_id_hex(&binary->id).text);
    return hunt.found;
}

/* The places are those in which gdb looks. */
static void try_debug_root(struct hunt *hunt, const char *root, const char *path, const char *link)
{
    struct ww_build_id_text hex = ww_build_id_hex(hunt->id);
    try_path(hunt, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, hex.text, hex.text + 2);
    if (!link || path[0] != '/' || strcmp(strrchr(path, '/') + 1, link) == 0)
        return;
    int folder = (int)(strrchr(path, '/') - path);
    try_path(hunt, "%s%.*s/%s", root, folder, path, link);
    try_path(hunt, "%s%.*s/.debug/%s", root, folder, path, link);
    try_path(hunt, "%s/usr/lib/debug%.*s/%s", root, folder, path, link);
    if (*root)
        try_path(hunt, "%s/%s", root, link);
}

struct ww_elf_file ww_locate_debug_file(const struct ww_binary *binary,
                                        const struct ww_symbol_search *search)
{
    struct ww_build_id id = ww_build_id_of_elf(binary->file.elf);
    struct hunt hunt = {.id = &id, .live = binary->live};
    if (!id.size)
        return hunt.found;
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(binary->file.elf, &checksum);
    const char *path = ww_names_text(search->names, binary->path);
    if (search->root)
        try_debug_root(&hunt, search->root, path, link);
    try_debug_root(&hunt, "", path, link);
    if (binary->live && ww_live_file_has_other_root(binary->live)) {
        char process_root[32];
        snprintf(process_root, sizeof process_root, "/proc/%d/root", binary->live->pid);
        try_debug_root(&hunt, process_root, path, link);
    }
    try_perf_cache(&hunt, "debug");
    if (!hunt.found.elf)
        consider(&hunt, ww_elf_from_fd(ww_fetch(search->fetcher, WW_FETCH_DEBUG_FILE, &id, path)));
    return hunt.found;
}
