#include "symbol/build_id.h"

#include "base/cursor.h"
#include "base/error.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct ww_build_id ww_build_id_from(const void *bytes, size_t size)
{
    struct ww_build_id id = {.size = bytes ? (uint8_t)WW_MIN(size, WW_BUILD_ID_SIZE) : 0};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

struct ww_build_id ww_build_id_of_elf(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return ww_build_id_from(bytes, (size_t)WW_MAX(size, 0));
}

int ww_open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

struct ww_build_id ww_build_id_of_file(const char *path)
{
    int fd = ww_open_regular(path);
    if (fd < 0)
        return (struct ww_build_id){0};
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    struct ww_build_id id = ww_build_id_of_elf(elf);
    elf_end(elf);
    close(fd);
    return id;
}

struct ww_build_id ww_build_id_of_running_kernel(void)
{
    uint8_t bytes[4096];
    FILE *file = fopen("/sys/kernel/notes", "rb");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    if (file)
        fclose(file);
    for (struct ww_cursor notes = ww_cursor_over(bytes, size, ww_host_is_big_endian());
         !notes.failed;) {
        uint64_t name_size = ww_cursor_u32(&notes);
        uint64_t content_size = ww_cursor_u32(&notes);
        uint32_t type = ww_cursor_u32(&notes);
        const uint8_t *name = ww_cursor_take(&notes, (name_size + 3) / 4 * 4);
        const uint8_t *content = ww_cursor_take(&notes, (content_size + 3) / 4 * 4);
        if (name && type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
            return ww_build_id_from(content, (size_t)content_size);
    }
    return (struct ww_build_id){0};
}

struct ww_build_id_text ww_build_id_hex(const struct ww_build_id *id)
{
    struct ww_build_id_text hex = {""};
    for (size_t i = 0; i < id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}
