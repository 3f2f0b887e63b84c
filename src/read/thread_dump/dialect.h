/* One way of writing thread dumps. Each is a small file here that defines
 * `const struct ww_dialect ww_dialect_NAME`, which the build finds. */
#ifndef WW_READ_THREAD_DUMP_DIALECT_H
#define WW_READ_THREAD_DUMP_DIALECT_H

#include "read/thread_dump/dump.h"

struct ww_dialect {
    /* Whether the text holds such a dump. It is asked of every text, so it must be quick. */
    bool (*recognises)(const char *text, size_t size);
    /* As ww_dump_parse. */
    struct ww_error *(*parse)(struct ww_dump *dump, const char *text, size_t size,
                              struct ww_warnings *warnings);
};

/* The dumps of Java and Android, and whywait's own. It gets the texts that no dialect recognises.
 */
struct ww_error *ww_parse_java_dump(struct ww_dump *dump, const void *data, size_t size,
                                    struct ww_warnings *warnings);

#endif
