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
static uint64_t key_of(const struct ww_timeline *timeline, enum fact fact,
                       const struct ww_wait *wait, uint64_t place)
{
    const struct ww_process *process = ww_timeline_thread(timeline, wait->thread)->process;
    const struct ww_process *parent = process ? ww_process_parent(process) : NULL;
    return ww_hash_add(ww_hash_add(parent ? parent->index : 0, 2 * fact + wait->open), place);
}

/* The wait in which the trace ends for the thread, or in which it was killed. False if it has none.
 */
static bool find_last_wait(const struct ww_timeline *timeline, uint32_t thread,
                           struct ww_wait *last)
{
    const struct ww_thread_track *track = ww_track_of(timeline, thread);
    size_t sleep = ww_last_sleep_before_exit(timeline, thread);
    if (!track->intervals.count)
        return false;
    *last = ww_single_wait(track, thread, WW_MIN(sleep, track->intervals.count - 1));
    return last->open || (sleep < track->intervals.count && ww_is_broken_off(timeline, last));
}

/* When the request arrived that the thread is stuck in during that wait; or WW_NONE. */
static int64_t stuck_since(struct ww_waits *waits, uint32_t thread)
{
    struct ww_wait last;
    const struct ww_turn *request =
        find_last_wait(waits->timeline, thread, &last)
            ? ww_timeline_turn(waits->timeline, ww_request_at(waits, thread, last.start))
            : NULL;
    return request ? request->start : WW_NONE;
}

bool ww_is_idle_in_transaction(const struct ww_timeline *timeline, const struct ww_wait *wait)
{
    const struct ww_process *process = ww_timeline_thread(timeline, wait->thread)->process;
    const char *title = process ? ww_timeline_text(timeline, process->command) : NULL;
    return title && (wait->open || ww_is_broken_off(timeline, wait)) &&
           strstr(title, "idle in transaction");
}

/* Those that were killed in a wait are kept apart from those that live. */
static bool note_thread(struct ww_waits *waits, uint32_t thread)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_wait last;
    if (!ww_timeline_thread(timeline, thread)->process || !find_last_wait(timeline, thread, &last))
        return true;
    int64_t since = stuck_since(waits, thread);
    if (since == WW_NONE && ww_is_idle_in_transaction(timeline, &last)) {
        uint64_t key = key_of(timeline, IN_TRANSACTION, &last, 0);
        return ww_map_get(&waits->queues, key) || ww_map_put(&waits->queues, key, thread);
    }
    uint64_t key = key_of(timeline, FIRST_IN_QUEUE, &last, ww_place_of(waits, last.detail));
    uint32_t first = (uint32_t)ww_map_get(&waits->queues, key);
    return since == WW_NONE || (first && stuck_since(waits, first) <= since) ||
           ww_map_put(&waits->queues, key, thread);
}

/* The thread that was noted under the key, if its last wait reaches into the second half of `wait`.
 */
static uint32_t noted_beside(struct ww_waits *waits, uint64_t key, const struct ww_wait *wait)
{
    uint32_t thread = (uint32_t)ww_map_get(&waits->queues, key);
    struct ww_wait last;
    return thread && find_last_wait(waits->timeline, thread, &last) &&
                   last.end > wait->start + ww_wait_length(wait) / 2 && last.start < wait->end
               ? thread
               : 0;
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
    uint32_t first = noted_beside(
        waits, key_of(timeline, FIRST_IN_QUEUE, wait, ww_place_of(waits, wait->detail)), wait);
    return first != wait->thread
               ? first
               : noted_beside(waits, key_of(timeline, IN_TRANSACTION, wait, 0), wait);
}

uint32_t ww_guess_holder(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_wait_site *site = &ww_wait_detail(waits->timeline, wait)->site;
    if (wait->kind == WW_KIND_LOCK &&
        ww_is_interpreters_lock(ww_read_site(&waits->stacks, site).lock))
        return find_running_colleague(waits->timeline, wait);
    bool is_stuck =
        wait->open ? wait->rule == WW_RULE_SLEEP_IN_REQUEST
                   : wait->rule == WW_RULE_IN_REQUEST && ww_is_broken_off(waits->timeline, wait);
    return is_stuck && ww_locking_function(&waits->stacks, site->stack)
               ? find_head_of_queue(waits, wait)
               : 0;
}
