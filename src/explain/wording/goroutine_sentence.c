/* A goroutine's wait in words. */
#include "explain/role/goroutines.h"
#include "explain/wording/sentence_parts.h"

static void add_holder(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                       const struct ww_goroutine_wait *wait)
{
    ww_name code = ww_goroutine_code(timeline, wait->holders_stack);
    ww_sentence_add(sentence, "held %sby %s", ww_go_is_lock(wait->reason) ? "" : "up ",
                    code ? ww_say_function(timeline, code).text : "another goroutine");
}

/* Tells the holders' own waits too if they lead round in a circle, and returns whether they do. */
static bool add_wait(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                     const struct ww_goroutine_wait *wait, bool is_doubtful)
{
    const struct ww_goroutine_wait *holders[WW_LONGEST_GO_CYCLE];
    ww_name code = ww_goroutine_code(timeline, wait->stack);
    bool is_open = wait->flags & WW_GO_IS_OPEN;
    ww_sentence_add(sentence, "%s%s%s %s", is_open ? "still waits" : "waited",
                    !code         ? ""
                    : is_doubtful ? " probably in "
                                  : " in ",
                    ww_say_function(timeline, code).text, ww_go_reason_words(wait->reason));
    if (!wait->holder)
        return false;
    ww_sentence_add(sentence, ", probably ");
    add_holder(sentence, timeline, wait);
    size_t count = ww_find_go_deadlock(timeline, wait, holders);
    for (size_t i = 0; i < count; i++) {
        ww_sentence_add(sentence, ", which %s %s ", is_open ? "waits" : "waited",
                        ww_go_reason_words(holders[i]->reason));
        add_holder(sentence, timeline, holders[i]);
    }
    return count;
}

void ww_add_goroutine_wait(struct ww_sentence *sentence, const struct ww_timeline *timeline,
                           const struct ww_goroutine_wait *wait)
{
    if (add_wait(sentence, timeline, wait, ww_goroutine_wait_has_rival(timeline, wait)))
        ww_sentence_add(sentence, ": a deadlock");
}

/* What the process's busiest thread ran in the wait, if the process ran for half of it; or 0. */
static ww_name code_run_meanwhile(struct ww_waits *waits, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = waits->timeline;
    struct ww_window window = ww_wait_window(wait);
    size_t busiest = 0;
    int64_t most = 0;
    int64_t total = 0;
    for (size_t thread = 1; thread < timeline->tracks.count; thread++) {
        const struct ww_thread_track *track = ww_track_of(timeline, thread);
        if (ww_timeline_thread(timeline, thread)->process !=
            ww_timeline_thread(timeline, wait->thread)->process)
            continue;
        struct ww_index_range range = ww_track_range(track, window);
        int64_t ns = 0;
        for (size_t i = range.first; i < range.after; i++)
            if (ww_state_in(track->intervals.items[i].state, WW_ON_CPU_STATES | WW_QUEUED_STATES))
                ns += ww_window_length(ww_track_within(track, i, window));
        busiest = ns > most ? thread : busiest;
        most = WW_MAX(most, ns);
        total += ns;
    }
    return total > ww_window_length(window) / 2 ? ww_thread_code(waits, busiest, window).function
                                                : 0;
}

void ww_add_goroutine_stall(struct ww_sentence *sentence, struct ww_waits *waits,
                            const struct ww_wait *stall)
{
    const struct ww_goroutine_wait *wait = ww_wait_goroutine(waits->timeline, stall);
    ww_sentence_add(sentence, "a goroutine ");
    add_wait(sentence, waits->timeline, wait, false);
    /* The frames of a holder that is on a CPU cannot be read. */
    ww_name code = wait->holder ? 0 : code_run_meanwhile(waits, stall);
    if (!wait->holder)
        ww_sentence_add(sentence, " whose holder was not found");
    if (code)
        ww_sentence_add(sentence, ", while the program ran %s",
                        ww_say_function(waits->timeline, code).text);
    if (wait->flags & WW_GO_BROKEN_OFF)
        ww_sentence_add(sentence, ", until the process ended");
}
