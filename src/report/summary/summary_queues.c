/* The time that threads are queued, as far as the end of a step.
 *
 * Thousands of threads can stay queued through thousands of steps. Unless each has a row of its
 * own, those that count towards the same rows form a crowd, which costs a step as much as one. */
#include "report/summary/summary.h"

static bool join_crowd(struct ww_summary *summary, const struct ww_thread_interval *open,
                       int64_t time)
{
    struct ww_crowds *crowds = &summary->crowds;
    struct ww_crowd empty = {ww_hash_add(ww_summary_rows_key(summary, open->thread), open->cpu),
                             open->thread, 0, open->cpu};
    uint64_t number = ww_map_get(&crowds->numbers, empty.key);
    struct ww_crowd_member *member = WW_VEC_AT(&crowds->members, open->thread->index);
    if (!member ||
        (!number && !(WW_VEC_PUSH(&crowds->list, empty) &&
                      ww_map_put(&crowds->numbers, empty.key, number = crowds->list.count))))
        return false;
    crowds->list.items[number - 1].count++;
    *member = (struct ww_crowd_member){empty.key, time};
    return true;
}

void ww_leave_crowd(struct ww_summary *summary, const struct ww_thread *thread)
{
    struct ww_crowds *crowds = &summary->crowds;
    if (thread->index >= crowds->members.count || !crowds->members.items[thread->index].since)
        return;
    struct ww_crowd_member *member = &crowds->members.items[thread->index];
    struct ww_crowd *crowd = &crowds->list.items[ww_map_get(&crowds->numbers, member->key) - 1];
    crowd->count--;
    /* It may now run within the look-ahead of the steps that it spent in the crowd. */
    for (size_t i = summary->oldest; i < summary->newest; i++) {
        struct ww_step *step = &summary->steps[i % WW_HELD_STEPS];
        if (step->window.start >= member->since &&
            ww_choice_has_cpu(&summary->job->choice, crowd->cpu))
            ww_tally_of(summary, &step->threads, thread->index)->kept_off +=
                ww_window_length(step->window);
    }
    member->since = 0;
    if (!ww_queue_watch_add(&summary->watch, thread))
        ww_summary_fail(summary);
}

/* Also drops the crowds that have become empty. */
static void count_crowds(struct ww_summary *summary)
{
    struct ww_crowds *crowds = &summary->crowds;
    size_t kept = 0;
    for (size_t i = 0; i < crowds->list.count; i++) {
        struct ww_crowd crowd = crowds->list.items[i];
        if (!crowd.count) {
            ww_map_remove(&crowds->numbers, crowd.key);
            continue;
        }
        if (ww_choice_has_cpu(&summary->job->choice, crowd.cpu))
            ww_add_queued(summary, crowd.stand_in, crowd.cpu,
                          crowd.count * ww_window_length(summary->now->window));
        crowds->list.items[kept++] = crowd;
        ww_map_slot(&crowds->numbers, crowd.key)->value = kept;
    }
    crowds->list.count = kept;
}

void ww_count_queues(struct ww_summary *summary)
{
    struct ww_queue_watch *watch = &summary->watch;
    struct ww_window step = summary->now->window;
    bool forms_crowds = !ww_summary_lists_threads(summary);
    count_crowds(summary);
    ww_queue_watch_prune(watch);
    for (size_t i = watch->threads.count; i--;) {
        const struct ww_thread_interval *open = ww_thread_open_interval(watch->threads.items[i]);
        ww_count_queued(summary, open, step.end);
        if (forms_crowds && open->start <= step.start && join_crowd(summary, open, step.end))
            ww_queue_watch_drop(watch, i);
    }
}
