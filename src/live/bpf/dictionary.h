/* The objects, cgroups, frames and stacks that a recording has defined, each under one id.
 *
 * A definition is written when it is made, unless the recording is kept in memory: then all are
 * written at the head of each file. Unused ones are forgotten, so memory follows what is in use. */
#ifndef WW_LIVE_BPF_DICTIONARY_H
#define WW_LIVE_BPF_DICTIONARY_H

#include "base/map.h"
#include "live/bpf/output.h"
#include "live/proc/descriptions.h"

struct ww_definition {
    uint64_t hash;
    int64_t used_at;
    int64_t sequence_at;
    uint32_t sequence; /* a socket's latest WW_TRANSFER_SEQUENCE, which is of that time; or 0 */
    uint32_t id;
    uint16_t size, part_count;
    uint8_t event;                /* enum ww_output_event */
    uint8_t *payload;             /* in the same allocation, as is `parts` */
    struct ww_definition **parts; /* a stack's frames, which last at least as long */
};

/* Set the first group and zero the rest. */
struct ww_dictionary {
    struct ww_output *output;
    bool defers; /* definitions are only written by ww_dictionary_write */
    int64_t now; /* keep this up to date, roughly */

    WW_VEC(struct ww_definition *) definitions; /* oldest first */
    struct ww_map by_hash;
    struct ww_map aliases, old_aliases; /* of this epoch, and of the one before */
    int64_t epoch_start;
    uint32_t last_id;
};

void ww_dictionary_deinit(struct ww_dictionary *dictionary);

/* Notes that it is in use, and gives its id; 0 for NULL. */
static inline uint32_t ww_use(const struct ww_dictionary *dictionary,
                              struct ww_definition *definition)
{
    if (!definition)
        return 0;
    definition->used_at = dictionary->now;
    return definition->id;
}

/* The path of a cgroup. */
const char *ww_defined_path(const struct ww_definition *cgroup);
/* The host name of the threads that have this definition of their cgroup; "" for the machine's. */
const char *ww_defined_host_name(const struct ww_dictionary *dictionary,
                                 const struct ww_definition *cgroup);

/* The path of an object that is a file; otherwise NULL. Accepts NULL. */
const char *ww_defined_file(const struct ww_dictionary *dictionary,
                            const struct ww_definition *object);
/* The function of a frame that is the kernel's; otherwise NULL. */
const char *ww_defined_kernel_function(const struct ww_dictionary *dictionary,
                                       const struct ww_definition *frame);

struct ww_defined_socket {
    unsigned side;      /* an enum ww_socket_side */
    const char *served; /* the address of the end that serves */
    uint16_t port;      /* in that; 0 for a Unix socket */
};
struct ww_defined_socket ww_defined_socket(const struct ww_dictionary *dictionary,
                                           const struct ww_definition *socket);

/* The following give NULL without memory, and the output then fails. Equal content gives the same
 * definition. */

/* The first value, which is the id, is filled in here. */
struct ww_definition *ww_define(struct ww_dictionary *dictionary, enum ww_output_event event,
                                const union ww_field_value *values);
struct ww_definition *ww_define_object(struct ww_dictionary *dictionary,
                                       const struct ww_description *object);
/* NULL for no frames too. */
struct ww_definition *ww_define_stack(struct ww_dictionary *dictionary,
                                      struct ww_definition *const *frames, size_t depth);
/* The same object as a file lock. Accepts NULL. */
struct ww_definition *ww_define_lock_on(struct ww_dictionary *dictionary,
                                        const struct ww_definition *file);

/* Writes a WW_TRANSFER_SEQUENCE, unless it is no news. Accepts NULL, and 0 for none. */
void ww_define_sequence(struct ww_dictionary *dictionary, struct ww_definition *socket,
                        uint32_t sequence, const struct ww_origin *origin);

/* An alias is a key that is cheaper to make than the content. It lasts to the end of the next
 * epoch. Returns `definition`, which may be NULL. */
struct ww_definition *ww_set_alias(struct ww_dictionary *dictionary, uint64_t key,
                                   struct ww_definition *definition);
/* NULL if there is none. */
struct ww_definition *ww_aliased(struct ww_dictionary *dictionary, uint64_t key);

/* Begins an epoch. Frees what was last used before `keep_from`, and before the epoch that ends. */
void ww_dictionary_collect(struct ww_dictionary *dictionary, int64_t keep_from);
/* Writes those that were used since `from`. */
void ww_dictionary_write(struct ww_dictionary *dictionary, int64_t from);

#endif
