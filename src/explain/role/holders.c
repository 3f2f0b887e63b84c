#include "explain/role/holders.h"

#include "explain/role/evidence.h"

enum fact { FIRST_IN_QUEUE, IN_TRANSACTION, IS_KNOWN };

/* Only the holder of an interpreter's lock runs the program. */
static uint32_t find_running_colleague(const struct ww_timeline *timeline,
                                       const struct ww_wait *wait)
{
    int64_t time = wait->start + ww_wait_length(wait) / 2;
    for (size_t i = 0; i < timeline->cpus.count; i++) {
        const struct ww_cpu_track *cpu = &timeline->cpus.items[i];
        size_t index = ww_cpu_track_find(cpu, time);
        uint32_t thread = index < cpu->intervals.count ? cpu->intervals.items[index].thread : 0;
        if (thread && thread < timeline->tracks.count && thread != wait->thread &&
            ww_in_one_process(timeline, thread, wait->thread))
            return thread;
    }
    return 0;
}

/* The processes of one server have one parent. */
static uint64_t key_of(const struct ww_timeline *timeline, enum fact fact, uint32_t thread,
                       uint64_t place)
{
    const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
    const struct ww_process *parent = process ? ww_process_parent(process) : NULL;
    return ww_hash_add(ww_hash_add(parent ? parent->index : 0, fact), place);
}

/* When the request arrived that the thread is stuck in as the trace ends; or WW_NONE. */
static int64_t stuck_since(struct ww_waits *waits, uint32_t thread)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    const struct ww_turn *request =
        ww_timeline_turn(waits->timeline, ww_request_at(waits, thread, track->end - 1));
    return request ? request->start : WW_NONE;
}

static bool note_thread(struct ww_waits *waits, uint32_t thread)
{
    const struct ww_timeline *timeline = waits->timeline;
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    const struct ww_process *process = ww_timeline_thread(timeline, thread)->process;
    if (!track->intervals.count || !process || process->end != WW_NONE)
        return true;
    struct ww_wait last = ww_single_wait(track, thread, track->intervals.count - 1);
    int64_t since = stuck_since(waits, thread);
    /* PostgreSQL's processes say this of themselves. */
    const char *title = ww_timeline_text(timeline, process->command);
    if (since == WW_NONE && title && strstr(title, "idle in transaction")) {
        uint64_t key = key_of(timeline, IN_TRANSACTION, thread, 0);
        return ww_map_get(&waits->queues, key) || ww_map_put(&waits->queues, key, thread);
    }
    uint64_t key = key_of(timeline, FIRST_IN_QUEUE, thread, ww_place_of(waits, last.detail));
    uint32_t first = (uint32_t)ww_map_get(&waits->queues, key);
    return since == WW_NONE || !last.open || (first && stuck_since(waits, first) <= since) ||
           ww_map_put(&waits->queues, key, thread);
}

/* Requests that are stuck in one function for taking locks queue behind the first of them, and that
 * one behind a transaction that was left open. */
static uint32_t find_head_of_queue(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    if (!waits->queues.count) {
        waits->failed |= !ww_map_put(&waits->queues, IS_KNOWN, 1);
        for (uint32_t thread = 1; thread < timeline->tracks.count; thread++)
            waits->failed |= !note_thread(waits, thread);
    }
    uint32_t first =
        (uint32_t)ww_map_get(&waits->queues, key_of(timeline, FIRST_IN_QUEUE, wait->thread,
                                                    ww_place_of(waits, wait->detail)));
    return first != wait->thread
               ? first
               : (uint32_t)ww_map_get(&waits->queues,
                                      key_of(timeline, IN_TRANSACTION, wait->thread, 0));
}

uint32_t ww_guess_holder(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_wait_site *site = &ww_wait_detail(waits->timeline, wait)->site;
    if (wait->kind == WW_KIND_LOCK &&
        ww_is_interpreters_lock(ww_read_site(&waits->stacks, site).lock))
        return find_running_colleague(waits->timeline, wait);
    return wait->open && wait->rule == WW_RULE_SLEEP_IN_REQUEST &&
                   ww_locking_function(&waits->stacks, site->stack)
               ? find_head_of_queue(waits, wait)
               : 0;
}
