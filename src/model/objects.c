#include "model/objects.h"

void ww_objects_deinit(struct ww_objects *objects)
{
    free(objects->list.items);
    free(objects->texts.items);
    free(objects->cgroups.items);
    free(objects->containers.items);
    ww_map_deinit(&objects->container_ids);
    ww_map_deinit(&objects->object_ids);
    ww_map_deinit(&objects->cgroup_ids);
}

#define AS_ROW(constant, key, link, what, before_subject, deed, advice) \
    {key, what, before_subject, deed, advice, WW_##link},
const struct ww_mechanism_row ww_mechanisms[WW_MECHANISM_COUNT] = {{0}, WW_MECHANISM_LIST(AS_ROW)};

const char *ww_object_kind_name(enum ww_object_kind kind)
{
    static const char *const names[WW_OBJECT_KIND_COUNT] = {
        "other", "futex", "pipe",  "socket",    "file",   "file_lock", "child",
        "epoll", "event", "timer", "semaphore", "device", "mechanism"};
    return names[kind];
}

static uint32_t out_of_memory(struct ww_objects *objects)
{
    ww_error_keep(&objects->names->error, ww_error_no_memory());
    return 0;
}

static ww_name describe(struct ww_names *names, const struct ww_object *object)
{
    static const char *const arrows[] = {" <-> ", " -> ", " <- ", " "};
    const char *name = object->name ? ww_names_text(names, object->name) : "";
    const char *local = ww_names_text(names, object->local);
    const char *remote = ww_names_text(names, object->remote);
    char text[1024];
    if (object->kind == WW_OBJECT_SOCKET)
        snprintf(text, sizeof text, "%s%s%s%s%s%s", *name ? name : "socket", local ? " " : "",
                 local ? local : "", remote ? arrows[object->side] : "", remote ? remote : "",
                 object->side == WW_SIDE_LISTENING ? " (listening)" : "");
    else if (object->kind == WW_OBJECT_MECHANISM)
        snprintf(text, sizeof text, "%s%s%s%s%s%s", ww_mechanisms[object->identity].key,
                 *name ? " " : "", name, local ? " (" : "", local ? local : "", local ? ")" : "");
    else if (object->kind == WW_OBJECT_FILE || object->kind == WW_OBJECT_FILE_LOCK ||
             object->kind == WW_OBJECT_EVENT || object->kind == WW_OBJECT_TIMER ||
             object->kind == WW_OBJECT_DEVICE || object->kind == WW_OBJECT_OTHER)
        snprintf(text, sizeof text, "%s", *name ? name : ww_object_kind_name(object->kind));
    else
        snprintf(text, sizeof text, "%s%s%s", ww_object_kind_name(object->kind), *name ? " " : "",
                 name);
    return ww_names_add_string(names, text);
}

uint32_t ww_objects_add(struct ww_objects *objects, struct ww_object object)
{
    object.kind = object.kind < WW_OBJECT_KIND_COUNT ? object.kind : WW_OBJECT_OTHER;
    if (object.kind == WW_OBJECT_MECHANISM && object.identity - 1 >= WW_MECHANISM_COUNT - 1)
        object.kind = WW_OBJECT_OTHER;
    object.side = object.side <= WW_SIDE_LISTENING ? object.side : WW_SIDE_UNKNOWN;
    uint64_t key =
        ww_hash_add(ww_hash_add(object.identity, (uint64_t)object.local << 32 | object.remote),
                    (uint64_t)object.name << 16 | (uint64_t)object.kind << 8 | object.side);
    key = ww_hash_add(key, object.network);
    uint32_t known = (uint32_t)ww_map_get(&objects->object_ids, key);
    if (known)
        return known;
    if (!WW_VEC_RESERVE(&objects->list, objects->list.count + 1) ||
        !WW_VEC_PUSH(&objects->texts, describe(objects->names, &object)))
        return out_of_memory(objects);
    objects->list.items[objects->list.count++] = object;
    return ww_map_put(&objects->object_ids, key, objects->list.count)
               ? (uint32_t)objects->list.count
               : out_of_memory(objects);
}

static struct ww_container *container_at(const struct ww_objects *objects, uint32_t id)
{
    return id ? &objects->containers.items[id - 1] : NULL;
}

/* Adds those that the path passes through, and returns the innermost. */
static uint32_t add_containers(struct ww_objects *objects, const char *path)
{
    enum { DEEPEST = 12 };
    struct ww_names *names = objects->names;
    struct ww_container_level level = {0};
    uint32_t id = 0;
    for (int depth = 0; depth < DEEPEST && ww_next_container_level(path, &level); depth++) {
        struct ww_container container = {.path = ww_names_add(names, path, level.end),
                                         .name = ww_names_add_string(names, level.name),
                                         .id = ww_names_add_string(names, level.id),
                                         .outer = id,
                                         .kind = level.kind};
        id = (uint32_t)ww_map_get(&objects->container_ids, container.path);
        if (!id &&
            !(container.path && container.name && WW_VEC_PUSH(&objects->containers, container) &&
              ww_map_put(&objects->container_ids, container.path,
                         id = (uint32_t)objects->containers.count)))
            return out_of_memory(objects);
    }
    return id;
}

static struct ww_container *pod_or_self(const struct ww_objects *objects,
                                        struct ww_container *container)
{
    struct ww_container *outer = container ? container_at(objects, container->outer) : NULL;
    return outer && outer->kind == WW_POD ? outer : container;
}

/* A container inside another may share that one's host name, as any may share the machine's. */
static bool has_own_host_name(const struct ww_objects *objects,
                              const struct ww_container *container)
{
    const struct ww_container *outer = container_at(objects, container->outer);
    return container->host_name && !(outer && outer->host_name == container->host_name);
}

static void note_host_name(struct ww_objects *objects, uint32_t id, ww_name host_name)
{
    struct ww_container *named = pod_or_self(objects, container_at(objects, id));
    if (host_name && ww_is_container(named) && !has_own_host_name(objects, named))
        named->host_name = host_name;
}

static const struct ww_container *known_as(const struct ww_objects *objects,
                                           struct ww_container *container)
{
    const struct ww_container *pod = pod_or_self(objects, container);
    return pod && has_own_host_name(objects, pod) ? pod : container;
}

const struct ww_container *ww_container_of(const struct ww_objects *objects, uint32_t cgroup)
{
    return cgroup
               ? known_as(objects, container_at(objects, ww_cgroup_at(objects, cgroup)->container))
               : NULL;
}

const struct ww_container *ww_container_at_path(const struct ww_objects *objects, const char *path,
                                                const char **rest)
{
    struct ww_container *innermost = NULL;
    *rest = path;
    for (size_t i = 0; i < objects->containers.count; i++) {
        const char *own = ww_names_text(objects->names, objects->containers.items[i].path);
        if (ww_cgroup_is_within(path, own) && path + strlen(own) > *rest) {
            innermost = &objects->containers.items[i];
            *rest = path + strlen(own);
        }
    }
    return known_as(objects, innermost);
}

const char *ww_container_name(const struct ww_objects *objects,
                              const struct ww_container *container)
{
    if (!container)
        return NULL;
    return ww_names_text(objects->names, container->id && has_own_host_name(objects, container)
                                             ? container->host_name
                                             : container->name);
}

uint32_t ww_objects_add_cgroup(struct ww_objects *objects, struct ww_cgroup cgroup,
                               ww_name host_name)
{
    uint64_t key = ww_hash_add(ww_hash_add(cgroup.path, (uint64_t)cgroup.quota_ns),
                               (uint64_t)cgroup.period_ns);
    uint32_t known = (uint32_t)ww_map_get(&objects->cgroup_ids, key);
    if (!cgroup.path)
        return 0;
    cgroup.container = known ? ww_cgroup_at(objects, known)->container
                             : add_containers(objects, ww_names_text(objects->names, cgroup.path));
    note_host_name(objects, cgroup.container, host_name);
    if (known)
        return known;
    return WW_VEC_PUSH(&objects->cgroups, cgroup) &&
                   ww_map_put(&objects->cgroup_ids, key, objects->cgroups.count)
               ? (uint32_t)objects->cgroups.count
               : out_of_memory(objects);
}

bool ww_cgroup_is_within(const char *path, const char *ancestor)
{
    size_t length = ancestor ? strlen(ancestor) : 0;
    return path && length && strncmp(path, ancestor, length) == 0 &&
           (!path[length] || path[length] == '/' || ancestor[length - 1] == '/');
}
