/* One walk over the timeline both writes and reads an image, so the two cannot disagree.
 *
 * A struct without pointers or size_t has the same layout on a 64-bit little-endian machine as in
 * wasm32. It is copied whole, and may gain members freely. The others are listed member by member
 * below; test_image fails if one that holds something is missing. */
#include "report/view/image.h"

struct image {
    struct ww_out *out;    /* NULL when reading */
    struct ww_window kept; /* when writing */
    const uint8_t *at, *end;
    struct ww_tables *tables;
    bool failed; /* reading ran out of bytes or of memory; all that follows reads as 0 */
};

/* Writes `number`, or reads one. Returns it in both cases. */
static inline uint64_t copy_number(struct image *image, uint64_t number)
{
    if (image->out) {
        ww_out_varint(image->out, number);
        return number;
    }
    number = 0;
    for (unsigned shift = 0; image->at < image->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*image->at & 0x7f) << shift;
        if (*image->at++ < 0x80)
            return number;
    }
    image->failed = true;
    return 0;
}

/* Returns `ok`. */
static bool check(struct image *image, bool ok)
{
    if (!ok) {
        image->failed = true;
        image->at = image->end;
    }
    return ok;
}

/* Most rows begin with a time, so their first 8 bytes go as the step from the row before. The rest
 * go as 32-bit numbers, which are mostly small. */
static void copy_rows(struct image *image, void *rows, size_t count, size_t size)
{
    uint64_t previous = 0;
    for (uint8_t *row = rows; count--; row += size) {
        size_t at = 0;
        if (size >= sizeof previous) {
            uint64_t first;
            memcpy(&first, row, sizeof first);
            previous += copy_number(image, first - previous);
            memcpy(row, &previous, at = sizeof previous);
        }
        for (uint32_t word; at + sizeof word <= size; at += sizeof word) {
            memcpy(&word, row + at, sizeof word);
            word = (uint32_t)copy_number(image, word);
            memcpy(row + at, &word, sizeof word);
        }
        for (; at < size; at++)
            row[at] = (uint8_t)copy_number(image, row[at]);
    }
}

/* Copies the count. When reading, it returns that many zeroed items in place of `items`. */
static void *copy_count(struct image *image, void *items, size_t *count, size_t size)
{
    *count = (size_t)copy_number(image, *count);
    if (!image->out && *count && !check(image, (items = calloc(*count, size))))
        *count = 0;
    return items;
}

/* A member without pointers. */
#define COPY(image, member) copy_rows(image, &(member), 1, sizeof(member))
/* A vector's count; its items are left to the caller. */
#define COPY_COUNT(image, vec) \
    ((vec).items = copy_count(image, (vec).items, &(vec).count, sizeof *(vec).items), \
     (vec).capacity = WW_MAX((vec).capacity, (vec).count))
/* A vector of items without pointers. */
#define COPY_VEC(image, vec) \
    (COPY_COUNT(image, vec), copy_rows(image, (vec).items, (vec).count, sizeof *(vec).items))

/* The text may be NULL. One that is read lasts as long as the tables. */
static const char *copy_text(struct image *image, const char *text)
{
    size_t size = (size_t)copy_number(image, text ? strlen(text) + 1 : 0);
    if (image->out && text)
        ww_out_bytes(image->out, text, size - 1);
    if (image->out || !size || !check(image, size - 1 <= (size_t)(image->end - image->at)))
        return text;
    text = ww_arena_text(&image->tables->names.arena, (const char *)image->at, size - 1);
    image->at += size - 1;
    check(image, text);
    return text;
}

/* These two copy a pointer, which may be NULL, to an entry of the tasks. */

static struct ww_thread *copy_thread_pointer(struct image *image, const struct ww_thread *thread)
{
    const struct ww_tasks *tasks = &image->tables->tasks;
    uint64_t number = copy_number(image, thread ? thread->index + 1 : 0);
    return number && number <= tasks->threads.count ? tasks->threads.items[number - 1] : NULL;
}

static struct ww_process *copy_process_pointer(struct image *image,
                                               const struct ww_process *process)
{
    const struct ww_tasks *tasks = &image->tables->tasks;
    uint64_t number = copy_number(image, process ? process->index + 1 : 0);
    return number && number <= tasks->processes.count ? tasks->processes.items[number - 1] : NULL;
}

static void copy_thread(struct image *image, struct ww_thread *thread)
{
    COPY(image, thread->tid);
    COPY(image, thread->index);
    COPY(image, thread->name);
    thread->process = copy_process_pointer(image, thread->process);
    COPY(image, thread->priority);
    COPY(image, thread->seen);
    COPY(image, thread->born);
    COPY(image, thread->in_kernel);
    COPY(image, thread->superseded);
    COPY(image, thread->cgroup);
    thread->parent = copy_thread_pointer(image, thread->parent);
    COPY(image, thread->start);
    COPY(image, thread->end);
    COPY(image, thread->traits);
}

static void copy_process(struct image *image, struct ww_process *process)
{
    COPY(image, process->index);
    COPY(image, process->pid);
    COPY(image, process->name);
    COPY(image, process->command);
    process->leader = copy_thread_pointer(image, process->leader);
    process->parent = copy_process_pointer(image, process->parent);
    COPY(image, process->start);
    COPY(image, process->end);
    COPY(image, process->living_threads);
    COPY(image, process->killed);
}

/* Entries point to each other, so all are made before any is read. */
static void copy_tasks(struct image *image, struct ww_tasks *tasks)
{
    COPY_COUNT(image, tasks->threads);
    COPY_COUNT(image, tasks->processes);
    for (size_t i = 0; !image->out && i < tasks->threads.count; i++)
        check(image,
              (tasks->threads.items[i] = ww_arena_alloc(&tasks->arena, sizeof(struct ww_thread))));
    for (size_t i = 0; !image->out && i < tasks->processes.count; i++)
        check(image, (tasks->processes.items[i] =
                          ww_arena_alloc(&tasks->arena, sizeof(struct ww_process))));
    for (size_t i = 0; !image->failed && i < tasks->threads.count; i++)
        copy_thread(image, tasks->threads.items[i]);
    for (size_t i = 0; !image->failed && i < tasks->processes.count; i++)
        copy_process(image, tasks->processes.items[i]);
}

static void copy_stacks(struct image *image, struct ww_stacks *stacks)
{
    COPY_VEC(image, stacks->frames);
    COPY_COUNT(image, stacks->entries);
    for (size_t i = 0; i < stacks->entries.count; i++) {
        struct ww_stack_entry *entry = &stacks->entries.items[i];
        COPY(image, entry->depth);
        COPY(image, entry->call);
        if (!image->out)
            entry->frames = ww_arena_alloc(&stacks->arena, entry->depth * sizeof *entry->frames);
        if (check(image, entry->frames))
            copy_rows(image, (uint32_t *)entry->frames, entry->depth, sizeof *entry->frames);
    }
}

/* The maps that find equal entries are left out, since nothing is added to tables that were read.
 */
static void copy_tables(struct image *image, struct ww_tables *tables)
{
    COPY_COUNT(image, tables->names.texts);
    for (size_t i = 0; i < tables->names.texts.count; i++)
        tables->names.texts.items[i] = copy_text(image, tables->names.texts.items[i]);
    copy_stacks(image, &tables->stacks);
    COPY_VEC(image, tables->objects.list);
    COPY_VEC(image, tables->objects.texts);
    COPY_VEC(image, tables->objects.cgroups);
    COPY_VEC(image, tables->objects.containers);
    copy_tasks(image, &tables->tasks);
}

static void copy_facts(struct image *image, struct ww_facts *facts)
{
    facts->format = copy_text(image, facts->format);
    facts->os = copy_text(image, facts->os);
    facts->advice = copy_text(image, facts->advice);
    COPY(image, facts->cpus);
    COPY(image, facts->recorded);
    COPY(image, facts->declared);
    COPY(image, facts->partial);
    COPY(image, facts->sampled);
    COPY(image, facts->states_are_explicit);
    COPY(image, facts->repairs_are_stated);
    COPY(image, facts->higher_priority_wins);
    COPY(image, facts->recorder_pid);
    for (size_t i = 0; i < WW_MAX_DETAILS; i++) {
        facts->details[i].key = copy_text(image, facts->details[i].key);
        facts->details[i].text = copy_text(image, facts->details[i].text);
    }
    COPY(image, facts->start);
    COPY(image, facts->end);
    COPY(image, facts->has_switches);
    COPY(image, facts->misses_cpus);
    COPY(image, facts->guesses_wakers);
    COPY(image, facts->has_reasons);
    COPY(image, facts->events);
    COPY(image, facts->switches);
    COPY(image, facts->lost_events);
    COPY(image, facts->repairs);
    COPY(image, facts->untraced_runs);
}

/* Makes a copy of a vector stand for the items that it has in the range. */
#define NARROW(vec, range) \
    ((vec).count = WW_MIN((vec).count, (range).after) - WW_MIN((vec).count, (range).first), \
     (vec).items = (vec).count ? (vec).items + (range).first : NULL)

static void copy_extras(struct image *image, struct ww_track_extras *extras)
{
    COPY_VEC(image, extras->spans);
    COPY_VEC(image, extras->binder_calls);
    COPY_VEC(image, extras->samples);
    COPY_VEC(image, extras->calls);
    COPY_VEC(image, extras->marks);
    COPY_VEC(image, extras->stretches);
}

static void copy_thread_track(struct image *image, struct ww_thread_track *track)
{
    struct ww_thread_track part = *track;
    struct ww_index_range range = ww_track_range(track, image->kept);
    if (image->out) {
        part.end = range.after ? ww_track_end(track, range.after - 1) : 0;
        NARROW(part.intervals, range);
        NARROW(part.details, range);
        track = &part;
    }
    COPY_VEC(image, track->intervals);
    COPY(image, track->end);
    COPY_VEC(image, track->details);
    size_t has_extras = track->extras != NULL;
    track->extras = copy_count(image, track->extras, &has_extras, sizeof *track->extras);
    if (track->extras)
        copy_extras(image, track->extras);
}

static void copy_cpu_track(struct image *image, struct ww_cpu_track *cpu)
{
    struct ww_cpu_track part = *cpu;
    struct ww_index_range range = ww_cpu_track_range(cpu, image->kept);
    if (image->out) {
        part.end = range.after ? ww_cpu_track_end(cpu, range.after - 1) : 0;
        NARROW(part.intervals, range);
        cpu = &part;
    }
    COPY_VEC(image, cpu->intervals);
    COPY(image, cpu->end);
    COPY_VEC(image, cpu->throttles);
    COPY_VEC(image, cpu->steals);
}

static void copy_timeline(struct image *image, struct ww_timeline *timeline)
{
    copy_tables(image, timeline->tables);
    copy_facts(image, &timeline->facts);
    COPY(image, timeline->window);
    COPY_COUNT(image, timeline->tracks);
    for (size_t i = 0; i < timeline->tracks.count; i++)
        copy_thread_track(image, &timeline->tracks.items[i]);
    COPY_COUNT(image, timeline->cpus);
    for (size_t i = 0; i < timeline->cpus.count; i++)
        copy_cpu_track(image, &timeline->cpus.items[i]);
    COPY_VEC(image, timeline->details);
    COPY_VEC(image, timeline->turns);
    COPY_VEC(image, timeline->turn_indices);
    COPY_VEC(image, timeline->listed_calls);
    COPY_VEC(image, timeline->far_ends);
    COPY_VEC(image, timeline->connections);
    COPY_VEC(image, timeline->packet_facts);
    COPY_VEC(image, timeline->disk_requests);
    COPY_VEC(image, timeline->process_spans);
    COPY_VEC(image, timeline->goroutine_waits);
    COPY_VEC(image, timeline->quota_stops);
    COPY(image, timeline->vsync_period);
    COPY_COUNT(image, timeline->kills);
    for (size_t i = 0; i < timeline->kills.count; i++) {
        struct ww_kill *kill = &timeline->kills.items[i];
        COPY(image, kill->time);
        kill->thread = copy_thread_pointer(image, kill->thread);
        kill->actor = copy_thread_pointer(image, kill->actor);
        kill->process = copy_process_pointer(image, kill->process);
    }
}

void ww_image_write(struct ww_out *out, const struct ww_timeline *timeline, struct ww_window kept)
{
    /* Writing stores each value where it came from, and so changes nothing. */
    copy_timeline(&(struct image){.out = out, .kept = kept, .tables = timeline->tables},
                  (struct ww_timeline *)timeline);
}

struct ww_error *ww_image_read(const uint8_t *bytes, size_t size, struct ww_timeline *timeline,
                               struct ww_tables *tables)
{
    struct image image = {.at = bytes, .end = bytes + size, .tables = tables};
    ww_tables_init(timeline->tables = tables);
    copy_timeline(&image, timeline);
    return image.failed || image.at != image.end
               ? ww_error_new(WW_ERROR_INPUT, "the page is damaged, or too large for the memory")
               : NULL;
}
