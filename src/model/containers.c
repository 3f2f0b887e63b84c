#include "model/containers.h"

#include <stdio.h>

enum { ID_DIGITS = 64, SHORT_ID = 12, SHORT_UID = 8, LONGEST_PATH = 4096 };

static const char DIGITS[] = "0123456789abcdef";

/* What follows `start` in the text, or NULL if it starts otherwise. */
static char *after(char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static bool cut_suffix(char *text, const char *suffix)
{
    char *dot = strrchr(text, '.');
    if (!dot || dot == text || strcmp(dot, suffix) != 0)
        return false;
    *dot = 0;
    return true;
}

/* Docker, containerd, CRI-O and Podman: ID or ENGINE-ID, with ".scope" under systemd's driver.
 * Where only the kubelet uses that driver, containerd writes SLICE:cri-containerd:ID. */
static bool read_id(char *folder, struct ww_container_level *level)
{
    cut_suffix(folder, ".scope");
    size_t size = strlen(folder);
    const char *id = size >= ID_DIGITS ? folder + size - ID_DIGITS : NULL;
    if (!id || strspn(id, DIGITS) != ID_DIGITS || (id > folder && !strchr("-:", id[-1])))
        return false;
    snprintf(level->id, sizeof level->id, "%.*s", ID_DIGITS, id);
    snprintf(level->name, sizeof level->name, "%.*s", SHORT_ID, id);
    return true;
}

/* The kubelet: podUID, or kubepods-CLASS-podUID.slice with underscores for the dashes. A static
 * pod's uid has none. */
static bool read_pod(char *folder, struct ww_container_level *level)
{
    char *uid = after(
        cut_suffix(folder, ".slice") && strrchr(folder, '-') ? strrchr(folder, '-') + 1 : folder,
        "pod");
    size_t size = uid ? strlen(uid) : 0;
    if ((size != 32 && size != 36) || strspn(uid, "0123456789abcdef-_") != size)
        return false;
    for (char *at = uid; (at = strchr(at, '_'));)
        *at = '-';
    snprintf(level->id, sizeof level->id, "%.36s", uid);
    snprintf(level->name, sizeof level->name, "%.*s", SHORT_UID, uid);
    return true;
}

/* systemd writes a dash inside a name as \x2d. */
static void unescape_dashes(char *name)
{
    for (char *at = name; (at = strstr(at, "\\x2d"));) {
        *at++ = '-';
        memmove(at, at + 3, strlen(at + 3) + 1);
    }
}

/* LXC and systemd-nspawn. A virtual machine of libvirt is left to be a unit. */
static bool read_machine(char *parent, char *folder, struct ww_container_level *level)
{
    char *name = NULL;
    if (strcmp(parent, "lxc") == 0 || strcmp(parent, "lxc.payload") == 0)
        name = folder;
    else if (after(folder, "lxc.payload."))
        name = after(folder, "lxc.payload.");
    else if (after(folder, "systemd-nspawn@") && cut_suffix(folder, ".service"))
        name = after(folder, "systemd-nspawn@");
    else if (strcmp(parent, "machine.slice") == 0 && !after(folder, "machine-qemu") &&
             cut_suffix(folder, ".scope"))
        name = after(folder, "machine-") ? after(folder, "machine-") : folder;
    if (!name || !*name)
        return false;
    unescape_dashes(name);
    snprintf(level->name, sizeof level->name, "%s", name);
    return true;
}

static bool read_unit(char *folder, struct ww_container_level *level)
{
    snprintf(level->name, sizeof level->name, "%s", folder);
    return cut_suffix(folder, ".service") || cut_suffix(folder, ".scope");
}

/* A name in a path. The readers above cut it, so each gets a copy. */
struct folder {
    char name[sizeof((struct ww_container_level *)0)->name];
};

static char *copy(struct folder *to, const struct folder *from)
{
    *to = *from;
    return to->name;
}

static enum ww_container_kind read_folder(struct folder *parent, const struct folder *folder,
                                          struct ww_container_level *level)
{
    struct folder scratch;
    return read_id(copy(&scratch, folder), level)                      ? WW_CONTAINER
           : read_pod(copy(&scratch, folder), level)                   ? WW_POD
           : read_machine(parent->name, copy(&scratch, folder), level) ? WW_CONTAINER
           : read_unit(copy(&scratch, folder), level)                  ? WW_UNIT
                                                                       : WW_NO_CONTAINER;
}

bool ww_next_container_level(const char *path, struct ww_container_level *level)
{
    struct folder parent = {""};
    struct folder folder = {""};
    for (size_t end = level->end; path && path[end] && end < LONGEST_PATH; parent = folder) {
        size_t start = end + strspn(path + end, "/");
        end = start + strcspn(path + start, "/");
        snprintf(folder.name, sizeof folder.name, "%.*s",
                 (int)WW_MIN(end - start, sizeof folder.name - 1), path + start);
        struct ww_container_level next = {.end = end};
        next.kind = read_folder(&parent, &folder, &next);
        if (next.kind > WW_UNIT || (next.kind == WW_UNIT && level->kind <= WW_UNIT)) {
            *level = next;
            return true;
        }
    }
    return false;
}
