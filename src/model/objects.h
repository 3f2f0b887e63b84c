/* What threads wait on, and the cgroups that they run in. Events and intervals hold ids. */
#ifndef WW_MODEL_OBJECTS_H
#define WW_MODEL_OBJECTS_H

#include "model/containers.h"
#include "model/mechanism.h"

/* Recordings and exports store these numbers: add new ones at the end. */
enum ww_object_kind {
    WW_OBJECT_OTHER,
    WW_OBJECT_FUTEX,
    WW_OBJECT_PIPE,
    WW_OBJECT_SOCKET,
    WW_OBJECT_FILE,
    WW_OBJECT_FILE_LOCK,
    WW_OBJECT_CHILD,     /* a child process, or a thread that is being joined */
    WW_OBJECT_EPOLL,     /* a set of descriptors */
    WW_OBJECT_EVENT,     /* an eventfd, signalfd, inotify and the like */
    WW_OBJECT_TIMER,     /* a timerfd */
    WW_OBJECT_SEMAPHORE, /* System V's */
    WW_OBJECT_DEVICE,    /* a terminal, or another character device */
    /* `identity` is an enum ww_mechanism, `name` its subject, and `local` a value or other detail.
     */
    WW_OBJECT_MECHANISM,
    WW_OBJECT_KIND_COUNT
};

/* Which end of a connection a socket is. These numbers are stored too. */
enum ww_socket_side { WW_SIDE_UNKNOWN, WW_SIDE_CONNECTED, WW_SIDE_ACCEPTED, WW_SIDE_LISTENING };

struct ww_object {
    /* Tells it from others of its kind and name: an inode, or a hash of a process and an address.
     */
    uint64_t identity;
    /* A path, a variable's name, an address or a number. For a socket, its protocol. */
    ww_name name;
    ww_name local, remote; /* a socket's two addresses; either may be 0 */
    uint8_t kind;          /* enum ww_object_kind */
    uint8_t side;          /* enum ww_socket_side */
    uint32_t network; /* the inode of an internet socket's network namespace; 0 if unrecorded */
};

struct ww_cgroup {
    ww_name path;
    uint32_t container; /* the innermost around it, in ww_objects.containers from 1; or 0 */
    int64_t quota_ns, period_ns; /* its cpu.max; the quota is 0 if it has none */
};

/* Set `names` and zero the rest. A failure to allocate goes to `names->error`. */
struct ww_objects {
    struct ww_names *names;
    WW_VEC(struct ww_object) list; /* by id - 1 */
    WW_VEC(ww_name) texts;         /* by id - 1: the object in words */
    WW_VEC(struct ww_cgroup) cgroups;
    WW_VEC(struct ww_container) containers;
    struct ww_map object_ids, cgroup_ids, container_ids;
};

void ww_objects_deinit(struct ww_objects *objects);

/* These two return an id from 1, which is the same for equal content, or 0 without memory. */
uint32_t ww_objects_add(struct ww_objects *objects, struct ww_object object);
/* Its `container` is filled in here. `host_name` is that of a thread in it, or 0. */
uint32_t ww_objects_add_cgroup(struct ww_objects *objects, struct ww_cgroup cgroup,
                               ww_name host_name);

/* These four give NULL for the id 0. */

static inline const struct ww_object *ww_object_at(const struct ww_objects *objects, uint32_t id)
{
    return id ? &objects->list.items[id - 1] : NULL;
}

/* "/srv/backup.lock", "pipe 8812", "TCP 127.0.0.1:41000 -> 127.0.0.1:6379". */
static inline const char *ww_object_text(const struct ww_objects *objects, uint32_t id)
{
    return id ? ww_names_text(objects->names, objects->texts.items[id - 1]) : NULL;
}

static inline const struct ww_cgroup *ww_cgroup_at(const struct ww_objects *objects, uint32_t id)
{
    return id ? &objects->cgroups.items[id - 1] : NULL;
}

static inline const char *ww_cgroup_path(const struct ww_objects *objects, uint32_t id)
{
    return id ? ww_names_text(objects->names, ww_cgroup_at(objects, id)->path) : NULL;
}

/* The pod, container or unit by which people know a cgroup; NULL if it has none, and for the id 0.
 * A pod whose name is known stands for its containers. */
const struct ww_container *ww_container_of(const struct ww_objects *objects, uint32_t cgroup);
/* The same for any path. `*rest` is what follows the cgroup of the innermost one. */
const struct ww_container *ww_container_at_path(const struct ww_objects *objects, const char *path,
                                                const char **rest);
/* "web-7d9c5-x2x4q", "3f2a9c81d0b4" or "nginx.service". NULL for NULL. */
const char *ww_container_name(const struct ww_objects *objects,
                              const struct ww_container *container);

static inline const char *ww_cgroup_container(const struct ww_objects *objects, uint32_t cgroup)
{
    return ww_container_name(objects, ww_container_of(objects, cgroup));
}

/* "futex", "pipe", "socket", "file_lock"... */
const char *ww_object_kind_name(enum ww_object_kind kind);
/* Whether the cgroup at `path` is `ancestor` or lies below it. False if either is NULL. */
bool ww_cgroup_is_within(const char *path, const char *ancestor);

#endif
