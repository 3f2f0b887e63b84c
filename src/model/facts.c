#include "model/facts.h"

#include "model/event.h"

void ww_facts_detail(struct ww_facts *facts, const char *key, const char *text)
{
    for (size_t i = 0; text && i < WW_MAX_DETAILS; i++)
        if (!facts->details[i].key || strcmp(facts->details[i].key, key) == 0) {
            facts->details[i] = (struct ww_detail){key, text};
            return;
        }
}

const char *ww_drop_key(enum ww_drop drop)
{
#define AS_KEY(constant, key) key,
    static const char *const keys[] = {WW_DROP_LIST(AS_KEY)};
    return keys[drop];
}

enum ww_drop ww_drop_with_key(const void *key, size_t length)
{
    unsigned drop = 0;
    while (drop < WW_DROP_COUNT &&
           (strlen(ww_drop_key(drop)) != length || memcmp(ww_drop_key(drop), key, length) != 0))
        drop++;
    return drop;
}

bool ww_facts_outranks(const struct ww_facts *facts, int a, int b)
{
    if (a == WW_NO_PRIORITY || b == WW_NO_PRIORITY)
        return false;
    return facts->higher_priority_wins ? a > b : a < b;
}

const char *ww_state_name(enum ww_state state)
{
    static const char *const names[] = {"running",   "interrupted", "runnable",
                                        "preempted", "sleeping",    "blocked",
                                        "stopped",   "unknown",     "exited"};
    return names[(size_t)state < WW_LENGTH(names) ? state : WW_UNKNOWN];
}

bool ww_facts_is_real_time(const struct ww_facts *facts, int priority)
{
    enum { FIRST_NORMAL = 100 };
    return !facts->higher_priority_wins && priority != WW_NO_PRIORITY && priority < FIRST_NORMAL;
}

bool ww_facts_are_androids(const struct ww_facts *facts)
{
    return facts->os && (strcmp(facts->os, "android") == 0 ||
                         (strcmp(facts->os, "linux") == 0 &&
                          (facts->recorded & (WW_RECORDED_MESSAGES | WW_RECORDED_FRAMES))));
}

/* Some kernels fire no tracepoint while certain threads run. perf.data counts each loss, so without
 * one that is the cause. */
uint64_t ww_facts_harmless_mismatches(const struct ww_facts *facts)
{
    bool counts_losses = facts->recorder_pid || facts->repairs_are_stated ||
                         (facts->format && strcmp(facts->format, "perf.data") == 0);
    return counts_losses && !facts->lost_events
               ? WW_MIN(facts->untraced_runs, facts->repairs[WW_REPAIR_WRONG_THREAD])
               : 0;
}
