/* What a live thread waits on, in words. The eBPF programs and /proc find the same facts in
 * different ways, and both go through here, so one thing gets one description. */
#ifndef WW_LIVE_PROC_DESCRIPTIONS_H
#define WW_LIVE_PROC_DESCRIPTIONS_H

#include "live/bpf/records.h"
#include "model/objects.h"

/* A struct ww_object whose names are in no pool, since a long recording sees countless ones. */
struct ww_description {
    uint64_t identity;
    uint32_t network;
    uint8_t kind, side;
    char name[2 * WW_PROBE_TEXT + 8];
    char local[WW_PROBE_SOCKET_PATH + 32], remote[WW_PROBE_SOCKET_PATH + 32];
};

/* `mode` is a st_mode. For a file that the kernel made up it is 0, `path` is such as "[eventfd]",
 * and `inode` has the pid in its high half and the descriptor in its low one. */
void ww_describe_file(struct ww_description *object, uint32_t mode, uint64_t inode,
                      const char *path);
void ww_describe_socket(struct ww_description *object, const struct ww_probe_socket *socket);
/* `variable` is the name of what lies at the address, or NULL. `pid` is 0 for shared memory. */
void ww_describe_futex(struct ww_description *object, int32_t pid, uint64_t address,
                       const char *variable);
/* For a child or a semaphore. A negative number is left out. */
void ww_describe_numbered(struct ww_description *object, enum ww_object_kind kind, int64_t number);

/* Returns the id of the object in the table. */
uint32_t ww_description_add(const struct ww_description *object, struct ww_objects *objects);

/* Turns the `size` bytes of a command line, whose arguments end in zeros, into one line. */
void ww_join_arguments(char *text, size_t size);

/* The WW_WAIT_ bits for WW_PROBE_ ones. `has_holder` says that the holder is a living thread. */
uint32_t ww_wait_flags(unsigned probe_bits, bool has_holder);

#endif
