/* The pods, containers and systemd units that a cgroup's path shows. */
#ifndef WW_MODEL_CONTAINERS_H
#define WW_MODEL_CONTAINERS_H

#include "base/names.h"

enum ww_container_kind { WW_NO_CONTAINER, WW_UNIT, WW_POD, WW_CONTAINER };

/* One of them, as a path names it. */
struct ww_container_level {
    enum ww_container_kind kind;
    size_t end;     /* of its own cgroup in the path */
    char name[256]; /* the start of its id, if it has one */
    char id[65];    /* a container's id or a pod's uid; "" for one that has a name instead */
};

/* Steps `level`, which starts zeroed, inwards to the next. After the last it returns false, and
 * leaves `level` as it is. The units inside a container are left out. */
bool ww_next_container_level(const char *path, struct ww_container_level *level);

/* An entry of a trace's table. */
struct ww_container {
    ww_name path;      /* of its own cgroup */
    ww_name name, id;  /* as in a level */
    ww_name host_name; /* the first that one of its threads had, other than the machine's */
    uint32_t outer;    /* the entry around it, from 1; or 0 */
    uint32_t kind;     /* enum ww_container_kind */
};

/* False for a unit, whose processes are the machine's own, and for NULL. */
static inline bool ww_is_container(const struct ww_container *container)
{
    return container && container->kind != WW_UNIT;
}

#endif
