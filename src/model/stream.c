#include "model/stream.h"

#include "base/file.h"

enum {
    BLOCK_EVENTS = 1024,
    BATCH_EVENTS = 256,
    /* A promise takes effect once this many events are new. That spreads its cost, and forgives
     * most events that break one. */
    RELEASE_EVENTS = 4096,
};

struct block {
    struct block *next_free;
    struct block *next_owned;
    size_t users; /* the runs in it, and the stream while it fills it */
    struct ww_event events[BLOCK_EVENTS];
};

/* Ascending events within one block. A spilled run refills its block from the scratch file. */
struct run {
    int64_t time; /* of the event at `at` */
    uint64_t order;
    const struct ww_event *at, *end;
    struct block *block;
    uint64_t file_at, file_end; /* in events */
};

struct ww_sorter {
    ww_event_sink *sink;
    void *context;
    WW_VEC(struct run) heap; /* earliest first */
    struct block *filling, *free_blocks, *owned_blocks;
    struct ww_event *run_start;
    uint64_t runs_made;
    size_t blocks_in_use, most_blocks;
    size_t fresh; /* events sealed since the last release */
    int scratch;
    uint64_t spilled;
    bool failed;
    struct ww_event overflow; /* takes the drafts after a failure */
};

static void fail(struct ww_stream *stream, struct ww_error *error)
{
    if (!error)
        return;
    ww_error_keep(&stream->error, error);
    stream->sorter->failed = true;
}

static struct block *take_block(struct ww_sorter *sorter)
{
    struct block *block = sorter->free_blocks;
    if (block) {
        sorter->free_blocks = block->next_free;
    } else if ((block = malloc(sizeof *block))) {
        block->next_owned = sorter->owned_blocks;
        sorter->owned_blocks = block;
    } else {
        return NULL;
    }
    block->users = 1;
    sorter->blocks_in_use++;
    return block;
}

static void leave_block(struct ww_sorter *sorter, struct block *block)
{
    if (--block->users)
        return;
    block->next_free = sorter->free_blocks;
    sorter->free_blocks = block;
    sorter->blocks_in_use--;
}

static inline bool earlier(const struct run *a, const struct run *b)
{
    return a->time < b->time || (a->time == b->time && a->order < b->order);
}

static void sift_down(struct run *heap, size_t count, size_t at)
{
    struct run moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && earlier(&heap[child + 1], &heap[child]);
        if (!earlier(&heap[child], &moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static struct ww_error *push_run(struct ww_sorter *sorter, struct run run)
{
    run.time = run.at->time;
    if (!WW_VEC_PUSH(&sorter->heap, run))
        return ww_error_no_memory();
    struct run *heap = sorter->heap.items;
    size_t at = sorter->heap.count - 1;
    for (; at > 0 && earlier(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = run;
    return NULL;
}

static struct run pop_run(struct ww_sorter *sorter)
{
    struct run *heap = sorter->heap.items;
    struct run first = heap[0];
    heap[0] = heap[--sorter->heap.count];
    sift_down(heap, sorter->heap.count, 0);
    return first;
}

void ww_stream_break_run(struct ww_stream *stream)
{
    struct ww_sorter *sorter = stream->sorter;
    if (sorter->failed || stream->next == sorter->run_start)
        return;
    sorter->filling->users++;
    sorter->fresh += (size_t)(stream->next - sorter->run_start);
    fail(stream, push_run(sorter, (struct run){.order = sorter->runs_made++,
                                               .at = sorter->run_start,
                                               .end = stream->next,
                                               .block = sorter->filling}));
    sorter->run_start = stream->next;
}

static struct ww_error *refill(struct ww_sorter *sorter, struct run *run)
{
    size_t count = (size_t)WW_MIN(run->file_end - run->file_at, BLOCK_EVENTS);
    size_t size = count * sizeof *run->at;
    WW_TRY(
        ww_scratch_read(sorter->scratch, run->file_at * sizeof *run->at, run->block->events, size));
    run->file_at += count;
    run->at = run->block->events;
    run->end = run->at + count;
    return NULL;
}

/* Returns a run to the heap if it has more events. */
static struct ww_error *put_back(struct ww_sorter *sorter, struct run run)
{
    if (run.at == run.end && run.file_at < run.file_end)
        WW_TRY(refill(sorter, &run));
    if (run.at < run.end)
        return push_run(sorter, run);
    leave_block(sorter, run.block);
    return NULL;
}

/* Merges two runs up to `until`, but for the last event of either; `a` wins ties. Busy CPUs take
 * turns at random, so no branch depends on which is earlier, and each time is loaded a turn ahead.
 */
static size_t merge_pair(struct run *a, struct run *b, int64_t until, struct ww_event *to,
                         size_t room)
{
    const struct ww_event *left = a->at;
    const struct ww_event *right = b->at;
    int64_t left_time = left->time;
    int64_t right_time = right->time;
    struct ww_event *next = to;
    room = WW_MIN(room, (size_t)WW_MIN(a->end - left, b->end - right) - 1);
    for (; next < to + room && WW_MIN(left_time, right_time) <= until; next++) {
        int64_t takes_right = -(int64_t)(right_time < left_time); /* a mask */
        const struct ww_event *chosen = takes_right ? right : left;
        size_t step = sizeof *chosen & (size_t)takes_right;
        left_time = left[1].time ^ ((left[1].time ^ left_time) & takes_right);
        right_time ^= (right[1].time ^ right_time) & takes_right;
        left = (const void *)((const char *)(left + 1) - step);
        right = (const void *)((const char *)right + step);
        ww_prefetch_ahead(chosen, 1024);
        *next = *chosen;
    }
    a->at = left;
    b->at = right;
    return (size_t)(next - to);
}

/* The latest time up to `until` at which no other run has an event before the earliest run's. */
static int64_t lead_of_first(const struct ww_sorter *sorter, int64_t until)
{
    const struct run *heap = sorter->heap.items;
    for (size_t child = 1; child <= 2 && child < sorter->heap.count; child++)
        until = WW_MIN(until, heap[child].time - (heap[child].order < heap->order));
    return until;
}

/* Moves the earliest run's events to `to`, for as long as no other run has an earlier one. */
static struct ww_error *take_from_one(struct ww_sorter *sorter, int64_t until, struct ww_event *to,
                                      size_t *count)
{
    struct run *heap = sorter->heap.items;
    until = lead_of_first(sorter, until);
    do
        to[(*count)++] = *heap->at++;
    while (heap->at < heap->end && heap->at->time <= until && *count < BATCH_EVENTS);
    if (heap->at == heap->end)
        return put_back(sorter, pop_run(sorter));
    heap->time = heap->at->time;
    sift_down(heap, sorter->heap.count, 0);
    return NULL;
}

/* The same for the two earliest runs together, as long as no third has an earlier event. */
static struct ww_error *take_from_two(struct ww_sorter *sorter, int64_t until, struct ww_event *to,
                                      size_t *count)
{
    struct run pair[2];
    pair[0] = pop_run(sorter);
    pair[1] = pop_run(sorter);
    if (sorter->heap.count)
        until = WW_MIN(until, sorter->heap.items->time - 1);
    size_t older = pair[1].order < pair[0].order;
    for (size_t taken = 1; taken; *count += taken)
        taken = merge_pair(&pair[older], &pair[!older], until, to + *count, BATCH_EVENTS - *count);
    WW_TRY(put_back(sorter, pair[0]));
    return put_back(sorter, pair[1]);
}

/* Whether the two earliest runs promise to have the next events to themselves. */
static bool two_lead(const struct ww_sorter *sorter)
{
    enum { WORTH_IT = 8 };
    const struct run *heap = sorter->heap.items;
    if (sorter->heap.count < 2 || heap->end - heap->at <= WORTH_IT)
        return false;
    size_t rivals = 0;
    for (size_t i = 1; i < WW_MIN(sorter->heap.count, 7) && rivals < 2; i++)
        rivals += heap[i].time <= heap->at[WORTH_IT].time;
    return rivals == 1;
}

static struct ww_error *merge(struct ww_sorter *sorter, int64_t until, ww_event_sink *sink,
                              void *context)
{
    struct ww_event batch[BATCH_EVENTS];
    size_t count = 0;
    size_t runs_seen = 0;
    while (sorter->heap.count && sorter->heap.items->time <= until) {
        struct run *first = sorter->heap.items;
        /* A long run that nothing interrupts, as in a file that is in order, needs no copying. */
        if (first->end - first->at > BATCH_EVENTS &&
            first->end[-1].time <= lead_of_first(sorter, until)) {
            WW_TRY(count ? sink(context, batch, count) : NULL);
            WW_TRY(sink(context, first->at, (size_t)(first->end - first->at)));
            count = 0;
            first->at = first->end;
            WW_TRY(put_back(sorter, pop_run(sorter)));
            continue;
        }
        size_t filled = count;
        /* Each call of take_from_one makes progress; take_from_two may not, at a tie. */
        bool is_news = count == 0 || sorter->heap.count != runs_seen;
        runs_seen = sorter->heap.count;
        if (is_news && two_lead(sorter))
            WW_TRY(take_from_two(sorter, until, batch, &count));
        bool paired = count > filled;
        if (!paired)
            WW_TRY(take_from_one(sorter, until, batch, &count));
        if (paired || count == BATCH_EVENTS) {
            WW_TRY(sink(context, batch, count));
            count = 0;
        }
    }
    return count ? sink(context, batch, count) : NULL;
}

static struct ww_error *write_spill(void *context, const struct ww_event *events, size_t count)
{
    struct ww_sorter *sorter = context;
    sorter->spilled += count;
    return ww_scratch_write(sorter->scratch, events, count * sizeof *events);
}

/* Merges the runs that lie wholly in memory into one in the scratch file. */
static struct ww_error *spill(struct ww_sorter *sorter)
{
    if (sorter->scratch < 0)
        WW_TRY(ww_scratch_open(&sorter->scratch));
    struct run *kept = malloc((sorter->heap.count + 1) * sizeof *kept);
    if (!kept)
        return ww_error_no_memory();
    size_t kept_count = 0;
    size_t count = sorter->heap.count;
    struct ww_error *error = NULL;
    sorter->heap.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (sorter->heap.items[i].file_end)
            kept[kept_count++] = sorter->heap.items[i];
        else /* cannot fail: the heap only regains what it held */
            ww_error_keep(&error, push_run(sorter, sorter->heap.items[i]));
    }
    struct run spilled = {.order = sorter->runs_made++, .file_at = sorter->spilled};
    ww_error_keep(&error, merge(sorter, INT64_MAX, write_spill, sorter));
    for (size_t i = 0; i < kept_count; i++)
        ww_error_keep(&error, push_run(sorter, kept[i]));
    free(kept);
    WW_TRY(error);
    spilled.file_end = sorter->spilled;
    spilled.block = take_block(sorter);
    sorter->most_blocks++;
    return spilled.block ? put_back(sorter, spilled) : ww_error_no_memory();
}

void ww_stream_grow(struct ww_stream *stream)
{
    struct ww_sorter *sorter = stream->sorter;
    ww_stream_break_run(stream);
    if (!sorter->failed && sorter->filling)
        leave_block(sorter, sorter->filling);
    if (!sorter->failed && sorter->blocks_in_use >= sorter->most_blocks)
        fail(stream, spill(sorter));
    if (!sorter->failed && !(sorter->filling = take_block(sorter)))
        fail(stream, ww_error_no_memory());
    stream->next = sorter->run_start = sorter->failed ? &sorter->overflow : sorter->filling->events;
    stream->limit = stream->next + (sorter->failed ? 1 : BLOCK_EVENTS);
}

struct ww_error *ww_stream_flush(struct ww_stream *stream, int64_t time)
{
    struct ww_sorter *sorter = stream->sorter;
    ww_stream_break_run(stream);
    sorter->fresh = 0;
    if (!sorter->failed)
        fail(stream, merge(sorter, time, sorter->sink, sorter->context));
    if (!sorter->failed)
        return NULL;
    return stream->error ? ww_error_take(&stream->error) : ww_error_stopped();
}

struct ww_error *ww_stream_promise(struct ww_stream *stream, int64_t time)
{
    bool due = stream->sorter->fresh >= RELEASE_EVENTS && time != INT64_MIN;
    return due || stream->sorter->failed ? ww_stream_flush(stream, time) : NULL;
}

struct ww_error *ww_stream_init(struct ww_stream *stream, size_t hold, ww_event_sink *sink,
                                void *context)
{
    *stream = (struct ww_stream){.previous_time = INT64_MIN,
                                 .first_skipped = INT64_MAX,
                                 .last_skipped = WW_NONE,
                                 .sorter = malloc(sizeof *stream->sorter)};
    if (!stream->sorter)
        return ww_error_no_memory();
    *stream->sorter = (struct ww_sorter){
        .sink = sink, .context = context, .most_blocks = hold / BLOCK_EVENTS + 1, .scratch = -1};
    return NULL;
}

void ww_stream_deinit(struct ww_stream *stream)
{
    struct ww_sorter *sorter = stream->sorter;
    for (struct block *block; (block = sorter->owned_blocks); free(block))
        sorter->owned_blocks = block->next_owned;
    if (sorter->scratch >= 0)
        ww_scratch_close(sorter->scratch);
    free(sorter->heap.items);
    free(sorter);
    ww_error_destroy(stream->error);
}
