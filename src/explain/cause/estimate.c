/* The allowance of steps, and the choice of instants once it is used up. See account.h. */
#include "explain/cause/walk.h"

enum {
    /* Under a second of work, so that a trace of ordinary size is never estimated. */
    FREE_STEPS = 2 << 20,
    STEPS_PER_INTERVAL = 8,
    /* A cause that has an eighth of a wait is sure to be seen, if its time is in one piece. */
    INSTANTS = 16,
};

static int64_t allowance_for(const struct ww_timeline *timeline)
{
    int64_t steps = FREE_STEPS;
    for (size_t i = 0; i < timeline->tracks.count; i++)
        steps += STEPS_PER_INTERVAL * (int64_t)timeline->tracks.items[i].intervals.count;
    return steps;
}

bool ww_take_steps(struct ww_account *account, size_t count)
{
    if (WW_UNLIKELY(!account->allowance))
        account->allowance = allowance_for(ww_account_timeline(account));
    account->effort += (int64_t)count;
    /* Whoever wants each part, as a critical path does, cannot use an estimate. */
    if (account->steps + (int64_t)count > account->allowance && !account->on_part)
        return false;
    account->steps += (int64_t)count;
    return true;
}

uint32_t ww_count_instants(const struct ww_account *account, struct ww_window window)
{
    int64_t length = ww_window_length(window);
    int64_t count = length * INSTANTS / WW_MAX(ww_window_length(account->window), length);
    return (uint32_t)WW_MAX(WW_MIN(count, length), 1);
}

struct ww_window ww_choose_instant(struct ww_window *left, uint32_t parts, int64_t *weight)
{
    *weight = ww_window_length(*left) / parts;
    left->end -= *weight;
    /* Even spacing could fall into step with a periodic thread. */
    int64_t time =
        left->end + (int64_t)(ww_hash_add(parts, (uint64_t)left->end) % (uint64_t)*weight);
    return (struct ww_window){time, time + 1};
}
