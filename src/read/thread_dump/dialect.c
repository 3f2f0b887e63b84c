#include "read/thread_dump/dialect.h"

#include "input/pasted.h"
#include "read/catalog/unread.h"
#include "read/thread_dump/prefix.h"

#define WW_DIALECT(name) extern const struct ww_dialect ww_dialect_##name;
#include "dialects.inc"
#undef WW_DIALECT

static const struct ww_dialect *const dialects[] = {
#define WW_DIALECT(name) &ww_dialect_##name,
#include "dialects.inc"
    NULL};

static struct ww_error *parse_bare(struct ww_dump *dump, const char *data, size_t size,
                                   struct ww_warnings *warnings)
{
    if (!size)
        return ww_parse_java_dump(dump, data, size, warnings);
    char *buffer = malloc(size); /* untouched unless the text has colours or was pasted */
    if (!buffer)
        return ww_error_no_memory();
    struct ww_line plain = ww_line_plain((struct ww_line){data, data + size}, buffer);
    const struct ww_dialect *const *dialect = dialects;
    while (*dialect && !(*dialect)->recognises(plain.at, ww_line_length(plain)))
        dialect++;
    struct ww_error *error =
        *dialect ? (*dialect)->parse(dump, plain.at, ww_line_length(plain), warnings)
                 : ww_parse_java_dump(dump, data, size, warnings);
    free(buffer);
    return error;
}

struct ww_error *ww_dump_parse(struct ww_dump *dump, const void *data, size_t size,
                               struct ww_warnings *warnings)
{
    size_t known = dump->threads.count;
    WW_TRY(ww_parse_behind_prefixes(dump, data, size, parse_bare, warnings));
    if (dump->threads.count > known)
        return NULL;
    struct ww_error *error = parse_bare(dump, data, size, warnings);
    struct ww_error *refusal = dump->threads.count > known ? NULL : ww_refuse_unread(data, size);
    ww_error_keep(&refusal, error);
    return refusal;
}
