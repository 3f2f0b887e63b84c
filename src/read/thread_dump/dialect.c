#include "read/thread_dump/dialect.h"

#define WW_DIALECT(name) extern const struct ww_dialect ww_dialect_##name;
#include "dialects.inc"
#undef WW_DIALECT

static const struct ww_dialect *const dialects[] = {
#define WW_DIALECT(name) &ww_dialect_##name,
#include "dialects.inc"
    NULL};

struct ww_error *ww_dump_parse(struct ww_dump *dump, const void *data, size_t size,
                               struct ww_warnings *warnings)
{
    for (const struct ww_dialect *const *dialect = dialects; size && *dialect; dialect++)
        if ((*dialect)->recognises(data, size))
            return (*dialect)->parse(dump, data, size, warnings);
    return ww_parse_java_dump(dump, data, size, warnings);
}
