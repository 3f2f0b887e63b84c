#include "read/thread_dump/dialect.h"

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
    for (const struct ww_dialect *const *dialect = dialects; size && *dialect; dialect++)
        if ((*dialect)->recognises(data, size))
            return (*dialect)->parse(dump, data, size, warnings);
    return ww_parse_java_dump(dump, data, size, warnings);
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
