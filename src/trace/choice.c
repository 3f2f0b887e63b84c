#include "trace/choice.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>

static bool read_number(const char **text, int64_t *number)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    errno = 0;
    *number = strtoll(*text, &end, strncmp(*text, "0x", 2) == 0 ? 16 : 10);
    *text = end;
    return errno == 0;
}

struct ww_error *ww_ranges_parse(struct ww_ranges *ranges, const char *option, const char *text)
{
    for (const char *at = text;; at++) {
        struct ww_range range = {0};
        bool good = read_number(&at, &range.low);
        range.high = range.low;
        if (good && *at == '-') {
            at++;
            good = read_number(&at, &range.high) && range.high >= range.low;
        }
        if (!good || (*at && *at != ','))
            return ww_error_new(WW_ERROR_USAGE,
                                "--%s takes numbers and ranges such as 0,4-7, not '%s'", option,
                                text);
        if (!WW_VEC_PUSH(&ranges->list, range))
            return ww_error_no_memory();
        if (!*at)
            return NULL;
    }
}

bool ww_ranges_hold(const struct ww_ranges *ranges, int64_t number)
{
    for (size_t i = 0; i < ranges->list.count; i++)
        if (number >= ranges->list.items[i].low && number <= ranges->list.items[i].high)
            return true;
    return false;
}

bool ww_name_matches(const char *pattern, const char *name)
{
    return name && (strcmp(pattern, name) == 0 ||
                    (strpbrk(pattern, "*?[") && ww_glob_matches(pattern, name)));
}

bool ww_choice_has_identity(const struct ww_choice *choice, int64_t tid, int64_t pid,
                            const char *name, const char *process)
{
    if (!ww_ranges_allow(&choice->tids, tid) || !ww_ranges_allow(&choice->pids, pid))
        return false;
    for (size_t i = 0; i < choice->names.count; i++)
        if (ww_name_matches(choice->names.items[i], name) ||
            ww_name_matches(choice->names.items[i], process))
            return true;
    return !choice->names.count;
}

bool ww_choice_has_cgroup(const struct ww_choice *choice, const char *path)
{
    for (size_t i = 0; i < choice->cgroups.count; i++)
        if (ww_cgroup_is_within(path, choice->cgroups.items[i]) ||
            ww_name_matches(choice->cgroups.items[i], path))
            return true;
    return !choice->cgroups.count;
}

void ww_choice_deinit(struct ww_choice *choice)
{
    free(choice->cgroups.items);
    free(choice->cpus.list.items);
    free(choice->pids.list.items);
    free(choice->tids.list.items);
    free(choice->ports.list.items);
    free(choice->names.items);
}
