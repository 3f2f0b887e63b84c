#include "live/mechanisms/finder.h"

#include "explain/role/mechanism_functions.h"

#include <stdio.h>

#define WW_FINDER(name) extern const struct ww_finder ww_finder_##name;
#include "finders.inc"
#undef WW_FINDER

static const struct ww_finder *const finders[] = {
#define WW_FINDER(name) &ww_finder_##name,
#include "finders.inc"
    NULL};

bool ww_search_has(const struct ww_mechanism_search *search, const char *start)
{
    for (const char *at = search->functions; *at; at = strchr(at, '\n') + 1)
        if (strncmp(at + strspn(at, "_"), start, strlen(start)) == 0)
            return true;
    return false;
}

bool ww_describe_mechanism(const struct ww_mechanism_search *search, struct ww_description *object,
                           int32_t *holder)
{
    struct ww_found_mechanism found;
    struct ww_mechanism_reading reading = {0};
    for (const char *at = search->functions; *at; at = strchr(at, '\n') + 1)
        ww_read_mechanism(&reading, at, strcspn(at, "\n"));
    found.mechanism = reading.mechanism;
    found.holder = search->noted ? search->noted->holder : 0;
    *found.subject = *found.detail = 0;
    if (search->noted && search->noted->mechanism < WW_MECHANISM_COUNT &&
        (!found.mechanism || search->noted->mechanism != WW_MECHANISM_KERNEL_LOCK))
        found.mechanism = search->noted->mechanism;
    if (search->noted_path)
        snprintf(found.subject, sizeof found.subject, "%s", search->noted_path);
    for (const struct ww_finder *const *finder = finders; *finder; finder++)
        (*finder)->complete(search, &found);
    if (!found.mechanism || !(*found.subject || *found.detail || found.holder || search->noted))
        return false;
    *object = (struct ww_description){.identity = found.mechanism, .kind = WW_OBJECT_MECHANISM};
    snprintf(object->name, sizeof object->name, "%s", found.subject);
    snprintf(object->local, sizeof object->local, "%s", found.detail);
    *holder = found.holder ? found.holder : *holder;
    return true;
}
