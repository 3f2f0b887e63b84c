#include "live/proc/descriptions.h"

#include "model/interval.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/stat.h>

static void begin(struct ww_description *object, enum ww_object_kind kind, uint64_t identity)
{
    object->identity = identity;
    object->network = 0;
    object->kind = (uint8_t)kind;
    object->side = WW_SIDE_UNKNOWN;
    object->name[0] = object->local[0] = object->remote[0] = 0;
}

static void describe_made_up(struct ww_description *object, uint64_t identity, const char *path)
{
    const char *name = path + (*path == '[');
    int length = (int)strcspn(name, "]");
    begin(object,
          strcmp(path, "[eventpoll]") == 0 ? WW_OBJECT_EPOLL
          : strcmp(path, "[timerfd]") == 0 ? WW_OBJECT_TIMER
          : strcmp(path, "[pidfd]") == 0   ? WW_OBJECT_CHILD
                                           : WW_OBJECT_EVENT,
          identity);
    if (object->kind == WW_OBJECT_EPOLL)
        snprintf(object->name, sizeof object->name, "fd %u", (uint32_t)identity);
    else if (object->kind != WW_OBJECT_CHILD)
        snprintf(object->name, sizeof object->name, "%.*s fd %u", length, name, (uint32_t)identity);
}

void ww_describe_file(struct ww_description *object, uint32_t mode, uint64_t inode,
                      const char *path)
{
    if (!mode) {
        describe_made_up(object, inode, path);
        return;
    }
    begin(object,
          S_ISFIFO(mode)  ? WW_OBJECT_PIPE
          : S_ISCHR(mode) ? WW_OBJECT_DEVICE
                          : WW_OBJECT_FILE,
          inode);
    if (S_ISFIFO(mode) && *path != '/')
        snprintf(object->name, sizeof object->name, "%" PRIu64, inode);
    else
        snprintf(object->name, sizeof object->name, "%s", path);
}

/* Leaves the text empty for an end without a port. */
static void write_inet_end(char *text, size_t size, int family,
                           const struct ww_probe_socket_end *end)
{
    static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};
    char address[INET6_ADDRSTRLEN] = "";
    bool is_mapped = family == AF_INET6 && memcmp(end->address, mapped, sizeof mapped) == 0;
    family = is_mapped ? AF_INET : family;
    inet_ntop(family, end->address + (is_mapped ? sizeof mapped : 0), address, sizeof address);
    if (end->port)
        snprintf(text, size, family == AF_INET ? "%s:%u" : "[%s]:%u", address, end->port);
}

/* An end is named by its path and, since all that a listener accepts share that, by the inode of
 * the end that connected. An abstract address begins with a zero, which is written as "@". */
static void write_unix_end(char *text, size_t size, const struct ww_probe_socket_end *end)
{
    const char *path = (const char *)end->address;
    if (end->path_size)
        snprintf(text, size, "%s%.*s", *path ? "" : "@", end->path_size - !*path, path + !*path);
    else if (end->inode)
        snprintf(text, size, "#%" PRIu64, (uint64_t)end->inode);
}

void ww_describe_socket(struct ww_description *object, const struct ww_probe_socket *socket)
{
    bool is_inet = socket->family == AF_INET || socket->family == AF_INET6;
    begin(object, WW_OBJECT_SOCKET, is_inet ? 0 : socket->inode);
    bool was_accepted = socket->type == SOCK_STREAM;
    if (is_inet) {
        object->network = socket->network;
        write_inet_end(object->local, sizeof object->local, socket->family, &socket->local);
        write_inet_end(object->remote, sizeof object->remote, socket->family, &socket->remote);
    } else if (socket->family == AF_UNIX) {
        write_unix_end(object->local, sizeof object->local, &socket->local);
        write_unix_end(object->remote, sizeof object->remote, &socket->remote);
        was_accepted = socket->local.path_size;
    }
    snprintf(object->name, sizeof object->name, "%s",
             socket->family == AF_UNIX      ? "Unix socket"
             : socket->family == AF_NETLINK ? "netlink socket"
             : !is_inet                     ? "socket"
             : socket->type == SOCK_STREAM  ? "TCP"
             : socket->type == SOCK_DGRAM   ? "UDP"
                                            : "raw IP");
    bool is_served = was_accepted && *object->remote;
    object->side = socket->connected                                      ? WW_SIDE_CONNECTED
                   : is_served && !socket->listens                        ? WW_SIDE_ACCEPTED
                   : socket->family != AF_UNIX || socket->local.path_size ? WW_SIDE_LISTENING
                                                                          : WW_SIDE_UNKNOWN;
}

void ww_describe_futex(struct ww_description *object, int32_t pid, uint64_t address,
                       const char *variable)
{
    begin(object, WW_OBJECT_FUTEX, ww_hash_add((uint64_t)pid, address));
    if (variable)
        snprintf(object->name, sizeof object->name, "%s", variable);
    else
        snprintf(object->name, sizeof object->name, "0x%" PRIx64, address);
}

void ww_describe_numbered(struct ww_description *object, enum ww_object_kind kind, int64_t number)
{
    begin(object, kind, 0);
    if (number >= 0)
        snprintf(object->name, sizeof object->name, "%" PRId64, number);
}

uint32_t ww_description_add(const struct ww_description *object, struct ww_objects *objects)
{
    struct ww_names *names = objects->names;
    return ww_objects_add(objects, (struct ww_object){object->identity,
                                                      ww_names_add_string(names, object->name),
                                                      ww_names_add_string(names, object->local),
                                                      ww_names_add_string(names, object->remote),
                                                      object->kind, object->side, object->network});
}

/* A server that has retitled itself pads the title with zeros or spaces. */
void ww_join_arguments(char *text, size_t size)
{
    while (size && (!text[size - 1] || text[size - 1] == ' '))
        size--;
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(text[i] ? text[i] : ' ');
    text[size] = 0;
}

uint32_t ww_wait_flags(unsigned probe_bits, bool has_holder)
{
    bool is_lock = probe_bits & WW_PROBE_FOR_LOCK || (has_holder && probe_bits & WW_PROBE_IF_HELD);
    bool asks = probe_bits & WW_PROBE_FOR_REPLY ||
                (probe_bits & (WW_PROBE_IF_ALONE | WW_PROBE_AMONG_OTHERS)) == WW_PROBE_IF_ALONE;
    return (is_lock ? WW_WAIT_FOR_LOCK : 0) | (probe_bits & WW_PROBE_FOR_IO ? WW_WAIT_FOR_IO : 0) |
           (asks ? WW_WAIT_FOR_REPLY : 0) |
           (probe_bits & WW_PROBE_FOR_ROOM ? WW_WAIT_FOR_ROOM : 0) |
           (probe_bits & WW_PROBE_AMONG_OTHERS ? WW_WAIT_AMONG_OTHERS : 0);
}
