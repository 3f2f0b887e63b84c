/* The names of files. Disk requests and hard faults give only a key, which is used again once its
 * file is closed. */
#include "read/etw/etw.h"

void ww_etw_prescan_file(struct ww_etw *etw, const struct ww_etw_record *record)
{
    struct ww_cursor rest = record->payload;
    struct ww_etw_file file = {.key = ww_cursor_word(&rest, record->pointer_size),
                               .time = record->time,
                               .is_last = record->hook != WW_ETW_FILE_CREATE};
    file.path = ww_etw_wide_text(etw, &rest, 0);
    if (file.path)
        ww_etw_check(etw, WW_VEC_PUSH(&etw->files, file));
}

static int by_key_and_time(const void *left, const void *right)
{
    const struct ww_etw_file *a = left;
    const struct ww_etw_file *b = right;
    return a->key != b->key ? WW_COMPARE(a->key, b->key) : WW_COMPARE(a->time, b->time);
}

void ww_etw_sort_files(struct ww_etw *etw)
{
    WW_VEC_SORT(&etw->files, by_key_and_time);
}

/* By the record that began the key's life, or else by the one that ends it. */
static ww_name path_of(const struct ww_etw *etw, uint64_t key, int64_t time)
{
    const struct ww_etw_file use = {.key = key, .time = time};
    const struct ww_etw_file *files = etw->files.items;
    size_t next = WW_VEC_RANK(&etw->files, &use, by_key_and_time);
    if (next && files[next - 1].key == key && !files[next - 1].is_last)
        return files[next - 1].path;
    return next < etw->files.count && files[next].key == key && files[next].is_last
               ? files[next].path
               : 0;
}

void ww_etw_add_file_wait(struct ww_etw *etw, int64_t tid, int64_t time, uint64_t key)
{
    ww_name path = tid > 0 ? path_of(etw, key, time) : 0;
    if (!path)
        return;
    struct ww_event event = ww_event_at(WW_EVENT_WAIT_SITE, time, WW_NO_CPU);
    event.tid = tid;
    event.site.object = ww_objects_add(etw->source->objects,
                                       (struct ww_object){.name = path, .kind = WW_OBJECT_FILE});
    ww_stream_add(etw->source->stream, &event);
}
