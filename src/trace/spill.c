#include "trace/spill.h"

#include "base/file.h"
#include "base/system.h"
#include "input/mapping.h"

enum {
    GROUP = WW_IDLE_MARK_STRIDE, /* items are spilled in multiples of this */
    /* A fault maps as much as was written at once, or this much of smaller writes. */
    WRITE_BYTES = 64 << 10,
    MOST_FAULTS = 768, /* between releases, which makes 48 MiB */
    WORK_BETWEEN_LOOKS = 48 * WW_PAGER_SEARCH,
    ALIGNMENT = 8,
    /* Once it is copied, such a piece is worth a call to make room for the second file. */
    LARGE_PIECE_BYTES = 256 << 10,
};

enum array_kind { INTERVALS, DETAILS, SAMPLES, CALLS, MARKS, CPU_INTERVALS, TURNS, ARRAY_KINDS };

/* One of the timeline's vectors, whatever the type of its items. */
struct array {
    void *vector; /* NULL if there is no such thing */
    size_t item_size;
    uint64_t key;
};

struct bytes {
    char *items;
    size_t count, capacity; /* in items */
};

#define ARRAY_OF(vec) ((struct array){&(vec), sizeof *(vec).items, key})

static uint64_t key_of(size_t owner, enum array_kind kind)
{
    return (uint64_t)owner * ARRAY_KINDS + kind;
}

static struct array array_at(struct ww_timeline *timeline, uint64_t key)
{
    size_t owner = (size_t)(key / ARRAY_KINDS);
    enum array_kind kind = (enum array_kind)(key % ARRAY_KINDS);
    if (kind == TURNS)
        return ARRAY_OF(timeline->turns);
    if (kind == CPU_INTERVALS)
        return ARRAY_OF(timeline->cpus.items[owner].intervals);
    struct ww_thread_track *track = &timeline->tracks.items[owner];
    if (kind == INTERVALS || kind == DETAILS)
        return kind == INTERVALS ? ARRAY_OF(track->intervals) : ARRAY_OF(track->details);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): keys are of tracks that exist */
    if (!track->extras)
        return (struct array){NULL, 1, key};
    if (kind == MARKS)
        return ARRAY_OF(track->extras->marks);
    return kind == SAMPLES ? ARRAY_OF(track->extras->samples) : ARRAY_OF(track->extras->calls);
}

static struct bytes load(struct array array)
{
    struct bytes bytes = {0};
    if (array.vector)
        memcpy(&bytes, array.vector, sizeof bytes);
    return bytes;
}

static void store(struct array array, struct bytes bytes)
{
    if (array.vector)
        memcpy(array.vector, &bytes, sizeof bytes);
}

/* ---- The second file ---- */

struct ww_joiner {
    int file;
    uint64_t size; /* with what is still in `buffer` */
    char buffer[WRITE_BYTES];
};

static struct ww_error *open_files(struct ww_spill *spill)
{
    struct ww_joiner *joiner = calloc(1, sizeof *joiner);
    struct ww_error *error = joiner ? ww_scratch_open(&spill->file) : ww_error_no_memory();
    if (!error && (error = ww_scratch_open(&joiner->file)))
        ww_scratch_close(spill->file);
    if (error)
        free(joiner);
    else
        spill->joiner = joiner;
    return error;
}

/* Appends `data`; or without it bytes of the first file; or, with the offset UINT64_MAX, zeros. */
static struct ww_error *append(struct ww_spill *spill, const char *data, uint64_t offset,
                               uint64_t size)
{
    struct ww_joiner *joiner = spill->joiner;
    for (uint64_t done = 0; done < size;) {
        size_t used = (size_t)(joiner->size % WRITE_BYTES);
        size_t part = (size_t)WW_MIN(size - done, WRITE_BYTES - used);
        if (data)
            memcpy(joiner->buffer + used, data + done, part);
        else if (offset == UINT64_MAX)
            memset(joiner->buffer + used, 0, part);
        else
            WW_TRY(ww_scratch_read(spill->file, offset + done, joiner->buffer + used, part));
        done += part;
        joiner->size += part;
        if (used + part == WRITE_BYTES)
            WW_TRY(ww_scratch_write(joiner->file, joiner->buffer, WRITE_BYTES));
    }
    return NULL;
}

static struct ww_error *pad(struct ww_spill *spill, size_t multiple)
{
    return append(spill, NULL, UINT64_MAX, (multiple - spill->joiner->size % multiple) % multiple);
}

/* ---- While it is loaded ---- */

/* Takes the first `count` items out. Any that the array lacks are zeros, if others follow later. */
static struct ww_error *spill_items(struct ww_spill *spill, struct array array, size_t count)
{
    struct bytes bytes = load(array);
    size_t taken = WW_MIN(count, bytes.count);
    struct ww_spilled_piece piece = {array.key, ww_map_get(&spill->sizes, array.key),
                                     spill->file_size, taken * array.item_size};
    if (count && !ww_map_put(&spill->sizes, array.key, piece.start + count * array.item_size))
        return ww_error_no_memory();
    if (!taken)
        return NULL;
    WW_TRY(spill->joiner ? NULL : open_files(spill));
    size_t left = bytes.count - taken;
    /* The turns come first in the second file, so they go straight there. Unlike a thread's array
     * they are sure to grow again, and keep their memory. */
    if (array.key == key_of(0, TURNS)) {
        WW_TRY(append(spill, bytes.items, 0, piece.size));
        memmove(bytes.items, bytes.items + piece.size, left * array.item_size);
        store(array, (struct bytes){bytes.items, left, bytes.capacity});
        return NULL;
    }
    WW_TRY(ww_scratch_write(spill->file, bytes.items, piece.size));
    spill->file_size += piece.size;
    struct bytes rest = {malloc(left * array.item_size + 1), left, left};
    if (!rest.items)
        return ww_error_no_memory();
    memcpy(rest.items, bytes.items + piece.size, left * array.item_size);
    free(bytes.items);
    store(array, rest);
    return WW_VEC_PUSH(&spill->pieces, piece) ? NULL : ww_error_no_memory();
}

/* The loader looks back at the last item. */
static size_t spare_items(struct array array)
{
    size_t count = load(array).count;
    return count ? (count - 1) / GROUP * GROUP : 0;
}

struct ww_error *ww_spill_arrays(struct ww_spill *spill, struct ww_timeline *timeline)
{
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        size_t intervals = spare_items(array_at(timeline, key_of(i, INTERVALS)));
        for (enum array_kind kind = INTERVALS; kind < CPU_INTERVALS; kind++) {
            struct array array = array_at(timeline, key_of(i, kind));
            WW_TRY(spill_items(spill, array, kind == DETAILS ? intervals : spare_items(array)));
        }
    }
    for (size_t i = 0; i < timeline->cpus.count; i++) {
        struct array array = array_at(timeline, key_of(i, CPU_INTERVALS));
        WW_TRY(spill_items(spill, array, spare_items(array)));
    }
    struct array turns = array_at(timeline, key_of(0, TURNS));
    return spill_items(spill, turns, spare_items(turns));
}

/* ---- Afterwards ---- */

struct pager {
    struct ww_pager base;
    struct ww_timeline *timeline;
    struct ww_mapping *mapping;
    uint64_t size;
    uint64_t faults; /* at the last release */
    WW_VEC(struct joined_array { uint64_t key, offset, size; }) arrays;
};

static void relieve(struct ww_pager *base)
{
    struct pager *pager = (struct pager *)base;
    uint64_t faults = ww_page_faults();
    base->work_left = WORK_BETWEEN_LOOKS;
    if (faults - pager->faults < MOST_FAULTS)
        return;
    const uint8_t *data = ww_mapping_data(pager->mapping);
    ww_mapping_release(pager->mapping, data, data + pager->size);
    pager->faults = faults;
}

static void destroy(struct ww_pager *base)
{
    struct pager *pager = (struct pager *)base;
    for (size_t i = 0; pager->mapping && i < pager->arrays.count; i++)
        store(array_at(pager->timeline, pager->arrays.items[i].key), (struct bytes){0});
    ww_mapping_destroy(pager->mapping);
    free(pager->arrays.items);
    free(pager);
}

static int by_array(const void *left, const void *right)
{
    const struct ww_spilled_piece *a = left;
    const struct ww_spilled_piece *b = right;
    return a->array != b->array ? WW_COMPARE(a->array, b->array) : WW_COMPARE(a->start, b->start);
}

static struct ww_error *join_pieces(struct ww_spill *spill, struct pager *pager)
{
    const struct ww_joiner *joiner = spill->joiner;
    if (joiner->size &&
        !WW_VEC_PUSH(&pager->arrays, (struct joined_array){key_of(0, TURNS), 0, joiner->size}))
        return ww_error_no_memory();
    WW_VEC_SORT(&spill->pieces, by_array);
    for (size_t i = 0; i < spill->pieces.count; i++) {
        const struct ww_spilled_piece *piece = &spill->pieces.items[i];
        if (!i || piece[-1].array != piece->array) {
            WW_TRY(pad(spill, ALIGNMENT));
            if (!WW_VEC_PUSH(&pager->arrays, (struct joined_array){piece->array, joiner->size, 0}))
                return ww_error_no_memory();
        }
        struct joined_array *joined = &pager->arrays.items[pager->arrays.count - 1];
        WW_TRY(append(spill, NULL, UINT64_MAX, piece->start - joined->size));
        WW_TRY(append(spill, NULL, piece->offset, piece->size));
        joined->size = piece->start + piece->size;
        if (piece->size >= LARGE_PIECE_BYTES)
            ww_scratch_discard(spill->file, piece->offset, piece->size);
    }
    WW_TRY(pad(spill, WRITE_BYTES));
    pager->size = joiner->size;
    if (pager->size != (size_t)pager->size)
        return ww_error_no_memory();
    return ww_mapping_create(joiner->file, (size_t)pager->size, true, &pager->mapping);
}

static void point_into_file(struct ww_timeline *timeline, struct pager *pager)
{
    char *data = (char *)ww_mapping_data(pager->mapping);
    for (size_t i = 0; i < pager->arrays.count; i++) {
        const struct joined_array *joined = &pager->arrays.items[i];
        struct array array = array_at(timeline, joined->key);
        if (!array.vector)
            continue;
        size_t count = (size_t)joined->size / array.item_size;
        free(load(array).items);
        store(array, (struct bytes){data + joined->offset, count, count});
    }
    for (size_t i = 0; i < timeline->tracks.count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a vector with a count has items */
        timeline->tracks.items[i].pager = &pager->base;
    for (size_t i = 0; i < timeline->cpus.count; i++)
        timeline->cpus.items[i].pager = &pager->base;
}

/* Empties each array that has begun to be spilled. */
static struct ww_error *spill_the_rest(struct ww_spill *spill, struct ww_timeline *timeline)
{
    size_t owners = WW_MAX(timeline->tracks.count, timeline->cpus.count);
    for (uint64_t key = 0; key < key_of(owners, INTERVALS); key++) {
        if (!ww_map_get(&spill->sizes, key))
            continue;
        struct array array = array_at(timeline, key);
        WW_TRY(spill_items(spill, array, load(array).count));
    }
    return NULL;
}

struct ww_error *ww_spill_finish(struct ww_spill *spill, struct ww_timeline *timeline)
{
    if (!spill->joiner)
        return NULL;
    WW_TRY(spill_the_rest(spill, timeline));
    struct pager *pager = calloc(1, sizeof *pager);
    if (!pager)
        return ww_error_no_memory();
    *pager = (struct pager){.base = {0, relieve, destroy}, .timeline = timeline};
    timeline->pager = &pager->base;
    struct ww_error *error = join_pieces(spill, pager);
    if (!error)
        point_into_file(timeline, pager);
    ww_release_free_memory();
    return error;
}

void ww_spill_deinit(struct ww_spill *spill)
{
    if (spill->joiner) {
        ww_scratch_close(spill->file);
        ww_scratch_close(spill->joiner->file);
    }
    free(spill->joiner);
    free(spill->pieces.items);
    ww_map_deinit(&spill->sizes);
    *spill = (struct ww_spill){0};
}
