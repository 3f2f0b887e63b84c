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

static bool is_in_chosen_cgroup(const struct ww_choice *choice, const char *path)
{
    for (size_t i = 0; i < choice->cgroups.count; i++)
        if (ww_cgroup_is_within(path, choice->cgroups.items[i]) ||
            ww_name_matches(choice->cgroups.items[i], path))
            return true;
    return !choice->cgroups.count;
}

/* Whether the pattern starts the id of a container or pod that the path passes through. */
static bool starts_id(const char *pattern, const char *path)
{
    /* A shorter pattern, such as "db", is a name that would start some id by chance. Kubernetes
     * shows an id as "containerd://ID". */
    enum { SHORTEST = 4 };
    const char *digits = strstr(pattern, "://") ? strstr(pattern, "://") + 3 : pattern;
    char start[SHORTEST + 1] = "";
    if (!path || strlen(digits) < SHORTEST || !strstr(path, memcpy(start, digits, SHORTEST)))
        return false;
    for (struct ww_container_level level = {0}; ww_next_container_level(path, &level);)
        if (ww_starts_with(level.id, digits))
            return true;
    return false;
}

/* `name` is what the path's container is known as, or NULL. */
static bool container_matches(const char *pattern, const char *path, const char *name)
{
    return ww_name_matches(pattern, name) || starts_id(pattern, path);
}

static bool has_place(const struct ww_choice *choice, const char *path, const char *name)
{
    bool is_chosen = !choice->containers.count;
    for (size_t i = 0; !is_chosen && i < choice->containers.count; i++)
        is_chosen = container_matches(choice->containers.items[i], path, name);
    return is_chosen && is_in_chosen_cgroup(choice, path);
}

bool ww_container_matches(const char *pattern, const struct ww_objects *objects, uint32_t cgroup)
{
    return container_matches(pattern, ww_cgroup_path(objects, cgroup),
                             ww_cgroup_container(objects, cgroup));
}

bool ww_choice_has_cgroup(const struct ww_choice *choice, const struct ww_objects *objects,
                          uint32_t cgroup)
{
    return has_place(choice, ww_cgroup_path(objects, cgroup),
                     choice->containers.count ? ww_cgroup_container(objects, cgroup) : NULL);
}

bool ww_choice_has_path(const struct ww_choice *choice, const char *path, const char *host_name)
{
    struct ww_container_level level = {0};
    while (choice->containers.count && ww_next_container_level(path, &level))
        continue;
    const char *name = *level.id && host_name && *host_name ? host_name : level.name;
    return has_place(choice, path, level.kind ? name : NULL);
}

void ww_choice_deinit(struct ww_choice *choice)
{
    free(choice->containers.items);
    free(choice->cgroups.items);
    free(choice->cpus.list.items);
    free(choice->pids.list.items);
    free(choice->tids.list.items);
    free(choice->ports.list.items);
    free(choice->names.items);
}
