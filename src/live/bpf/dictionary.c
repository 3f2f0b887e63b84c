#include "live/bpf/dictionary.h"

#include "model/stacks.h"

#include "model/objects.h"
#include "model/transfer.h"

#include <stdio.h>

/* Places in a payload: every definition has its id first, and an object then its kind; a cgroup
 * then has the place of its path. */
enum { ID_AT = 8, KIND_AT = 12, PATH_AT = 12 };

void ww_dictionary_deinit(struct ww_dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->definitions.count; i++)
        free(dictionary->definitions.items[i]);
    free(dictionary->definitions.items);
    ww_map_deinit(&dictionary->by_hash);
    ww_map_deinit(&dictionary->aliases);
    ww_map_deinit(&dictionary->old_aliases);
}

static uint32_t word_at(const struct ww_definition *definition, size_t offset)
{
    uint32_t word;
    memcpy(&word, definition->payload + offset, sizeof word);
    return word;
}

static const char *text_at(const struct ww_definition *definition, size_t offset)
{
    return (const char *)definition->payload + (word_at(definition, offset) & 0xffff);
}

const char *ww_defined_path(const struct ww_definition *cgroup)
{
    return text_at(cgroup, PATH_AT);
}

const char *ww_defined_host_name(const struct ww_dictionary *dictionary,
                                 const struct ww_definition *cgroup)
{
    enum { HOST_NAME = 4 }; /* a cgroup's field */
    return text_at(cgroup, dictionary->output->layouts[WW_OUT_CGROUP].offsets[HOST_NAME]);
}

const char *ww_defined_file(const struct ww_dictionary *dictionary,
                            const struct ww_definition *object)
{
    enum { KIND = 1, NAME = 4 }; /* an object's fields */
    const struct ww_output_layout *layout = &dictionary->output->layouts[WW_OUT_OBJECT];
    return object && object->event == WW_OUT_OBJECT &&
                   word_at(object, layout->offsets[KIND]) == WW_OBJECT_FILE
               ? text_at(object, layout->offsets[NAME])
               : NULL;
}

const char *ww_defined_kernel_function(const struct ww_dictionary *dictionary,
                                       const struct ww_definition *frame)
{
    enum { FUNCTION = 1, FLAGS = 5 }; /* a frame's fields */
    const struct ww_output_layout *layout = &dictionary->output->layouts[WW_OUT_FRAME];
    return word_at(frame, layout->offsets[FLAGS]) & WW_FRAME_KERNEL
               ? text_at(frame, layout->offsets[FUNCTION])
               : NULL;
}

struct ww_defined_socket ww_defined_socket(const struct ww_dictionary *dictionary,
                                           const struct ww_definition *socket)
{
    enum { SIDE = 2, IDENTITY = 3, LOCAL = 5, REMOTE = 6 }; /* an object's fields */
    const struct ww_output_layout *layout = &dictionary->output->layouts[WW_OUT_OBJECT];
    unsigned side = word_at(socket, layout->offsets[SIDE]);
    const char *served =
        text_at(socket, layout->offsets[side == WW_SIDE_CONNECTED ? REMOTE : LOCAL]);
    uint64_t inode;
    memcpy(&inode, socket->payload + layout->offsets[IDENTITY], sizeof inode);
    const char *colon = inode ? NULL : strrchr(served, ':');
    return (struct ww_defined_socket){side, served,
                                      colon ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0};
}

static struct ww_definition *found_in(const struct ww_map *map, uint64_t key)
{
    return (struct ww_definition *)(uintptr_t)ww_map_get(map, key);
}

static void write_sequence(const struct ww_dictionary *dictionary,
                           const struct ww_definition *socket, const struct ww_origin *origin)
{
    ww_output_event(dictionary->output, WW_OUT_TRANSFER, origin,
                    WW_VALUES({socket->id}, {socket->sequence}, {WW_TRANSFER_SEQUENCE}, {0}, {0}));
}

static void write_definition(const struct ww_dictionary *dictionary,
                             const struct ww_definition *definition)
{
    ww_output_encoded(dictionary->output, definition->event, &(struct ww_origin){0},
                      definition->payload, definition->size);
    if (definition->sequence)
        write_sequence(dictionary, definition, &(struct ww_origin){0});
}

static struct ww_definition *add(struct ww_dictionary *dictionary, enum ww_output_event event,
                                 uint8_t *payload, size_t size, struct ww_definition *const *parts,
                                 size_t part_count)
{
    memset(payload + ID_AT, 0, 4);
    uint64_t hash = ww_hash_bytes(payload, size);
    struct ww_definition *definition = found_in(&dictionary->by_hash, hash);
    if (ww_use(dictionary, definition))
        return definition;
    size_t parts_size = part_count * sizeof(struct ww_definition *);
    definition = malloc(sizeof *definition + parts_size + size);
    if (!definition ||
        !WW_VEC_RESERVE(&dictionary->definitions, dictionary->definitions.count + 1) ||
        !ww_map_put(&dictionary->by_hash, hash, (uintptr_t)definition)) {
        free(definition);
        ww_error_keep(&dictionary->output->error, ww_error_no_memory());
        return NULL;
    }
    dictionary->definitions.items[dictionary->definitions.count++] = definition;
    dictionary->last_id = dictionary->last_id % UINT32_MAX + 1;
    *definition = (struct ww_definition){hash,
                                         dictionary->now,
                                         0,
                                         0,
                                         dictionary->last_id,
                                         (uint16_t)size,
                                         (uint16_t)part_count,
                                         (uint8_t)event,
                                         (uint8_t *)(definition + 1) + parts_size,
                                         (void *)(definition + 1)};
    if (part_count)
        memcpy(definition->parts, parts, parts_size);
    memcpy(definition->payload, payload, size);
    memcpy(definition->payload + ID_AT, &definition->id, 4);
    if (!dictionary->defers)
        write_definition(dictionary, definition);
    return definition;
}

struct ww_definition *ww_define(struct ww_dictionary *dictionary, enum ww_output_event event,
                                const union ww_field_value *values)
{
    uint8_t payload[WW_LARGEST_PAYLOAD];
    return add(dictionary, event, payload,
               ww_output_encode(dictionary->output, event, values, payload), NULL, 0);
}

struct ww_definition *ww_define_object(struct ww_dictionary *dictionary,
                                       const struct ww_description *object)
{
    return ww_define(dictionary, WW_OUT_OBJECT,
                     WW_VALUES({0}, {object->kind}, {object->side}, {(int64_t)object->identity},
                               WW_TEXT(object->name), WW_TEXT(object->local),
                               WW_TEXT(object->remote), {object->network}));
}

/* The CPUs' records may come in any order, so it is news too that it was known earlier. */
void ww_define_sequence(struct ww_dictionary *dictionary, struct ww_definition *socket,
                        uint32_t sequence, const struct ww_origin *origin)
{
    if (!socket || !sequence ||
        (sequence == socket->sequence && (int64_t)origin->time >= socket->sequence_at))
        return;
    socket->sequence = sequence;
    socket->sequence_at = (int64_t)origin->time;
    write_sequence(dictionary, socket, origin);
}

struct ww_definition *ww_define_lock_on(struct ww_dictionary *dictionary,
                                        const struct ww_definition *file)
{
    uint8_t payload[WW_LARGEST_PAYLOAD];
    if (!file)
        return NULL;
    memcpy(payload, file->payload, file->size);
    memcpy(payload + KIND_AT, &(uint32_t){WW_OBJECT_FILE_LOCK}, 4);
    return add(dictionary, WW_OUT_OBJECT, payload, file->size, NULL, 0);
}

struct ww_definition *ww_define_stack(struct ww_dictionary *dictionary,
                                      struct ww_definition *const *frames, size_t depth)
{
    uint64_t key = WW_OUT_STACK;
    depth = WW_MIN(depth, WW_MAX_STACK_FRAMES);
    for (size_t i = 0; i < depth; i++)
        key = ww_hash_add(key, ww_use(dictionary, frames[i]));
    struct ww_definition *known = ww_aliased(dictionary, key);
    if (known || !depth || dictionary->output->error)
        return known;
    char text[WW_LONGEST_STACK_TEXT];
    uint8_t payload[WW_LARGEST_PAYLOAD];
    for (size_t i = 0, used = 0; i < depth; i++)
        used +=
            (size_t)snprintf(text + used, sizeof text - used, "%u ", ww_use(dictionary, frames[i]));
    size_t size =
        ww_output_encode(dictionary->output, WW_OUT_STACK, WW_VALUES({0}, WW_TEXT(text)), payload);
    return ww_set_alias(dictionary, key,
                        add(dictionary, WW_OUT_STACK, payload, size, frames, depth));
}

struct ww_definition *ww_set_alias(struct ww_dictionary *dictionary, uint64_t key,
                                   struct ww_definition *definition)
{
    if (ww_use(dictionary, definition) &&
        !ww_map_put(&dictionary->aliases, key, (uintptr_t)definition))
        ww_error_keep(&dictionary->output->error, ww_error_no_memory());
    return definition;
}

struct ww_definition *ww_aliased(struct ww_dictionary *dictionary, uint64_t key)
{
    struct ww_definition *definition = found_in(&dictionary->aliases, key);
    return ww_use(dictionary, definition)
               ? definition
               : ww_set_alias(dictionary, key, found_in(&dictionary->old_aliases, key));
}

static void use_parts(const struct ww_dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->definitions.count; i++) {
        const struct ww_definition *whole = dictionary->definitions.items[i];
        for (size_t j = 0; j < whole->part_count; j++)
            if (whole->parts[j])
                whole->parts[j]->used_at = WW_MAX(whole->parts[j]->used_at, whole->used_at);
    }
}

void ww_dictionary_collect(struct ww_dictionary *dictionary, int64_t keep_from)
{
    size_t kept = 0;
    use_parts(dictionary);
    for (size_t i = 0; i < dictionary->definitions.count; i++) {
        struct ww_definition *definition = dictionary->definitions.items[i];
        if (definition->used_at >= WW_MIN(keep_from, dictionary->epoch_start)) {
            dictionary->definitions.items[kept++] = definition;
        } else {
            ww_map_remove(&dictionary->by_hash, definition->hash);
            free(definition);
        }
    }
    dictionary->definitions.count = kept;
    ww_map_deinit(&dictionary->old_aliases);
    dictionary->old_aliases = dictionary->aliases;
    dictionary->aliases = (struct ww_map){0};
    dictionary->epoch_start = dictionary->now;
}

void ww_dictionary_write(struct ww_dictionary *dictionary, int64_t from)
{
    use_parts(dictionary);
    for (size_t i = 0; i < dictionary->definitions.count; i++)
        if (dictionary->definitions.items[i]->used_at >= from)
            write_definition(dictionary, dictionary->definitions.items[i]);
}
