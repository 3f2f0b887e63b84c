#include "symbol/build_id.h"

#include "base/cursor.h"
#include "base/error.h"

enum { GNU_BUILD_ID_NOTE = 3 };

struct ww_build_id ww_build_id_from(const void *bytes, size_t size)
{
    struct ww_build_id id = {.size = bytes ? (uint8_t)WW_MIN(size, WW_BUILD_ID_SIZE) : 0};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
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
        if (name && type == GNU_BUILD_ID_NOTE && name_size == 4 && memcmp(name, "GNU", 4) == 0)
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
