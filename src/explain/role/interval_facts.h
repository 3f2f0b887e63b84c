/* A finished interval's facts as text, for the reports that stream intervals and keep none. They
 * all ask here, so that `states`, `sql`, `dump --at` and the exports say the same. */
#ifndef WW_EXPLAIN_ROLE_INTERVAL_FACTS_H
#define WW_EXPLAIN_ROLE_INTERVAL_FACTS_H

#include "base/window.h"
#include "explain/role/functions.h"
#include "model/event.h"

/* Each text lasts as long as the tables, and is NULL if it is not recorded. */
struct ww_interval_facts {
    const char *reason, *call, *object;
    const char *code;   /* the program's function that waited */
    const char *span;   /* the innermost marker that was open as it left the CPU */
    const char *ending; /* of a wait: "woken", "device", "timeout", "signal" or "open" */
    ww_stack stack;
    /* Never NULL. It is empty if no wake-up ended the interval, or if that came after the window.
     */
    const struct ww_waker *waker;
    bool cut; /* the window leaves out a part of it */
};

/* Set `stacks.tables` and zero the rest. */
struct ww_interval_describer {
    struct ww_stack_reader stacks;
    WW_VEC(struct ww_open_markers {
        WW_VEC(ww_name) names;
        size_t depth;
        uint64_t losses;
    })
    markers; /* by thread index */
    uint64_t losses;
};

void ww_interval_describer_deinit(struct ww_interval_describer *describer);

/* Call it from an observer's `other`, so that it knows the open markers. False without memory. */
bool ww_describer_note(struct ww_interval_describer *describer, const struct ww_event *event,
                       const struct ww_thread *actor);
struct ww_interval_facts ww_describe_interval(struct ww_interval_describer *describer,
                                              const struct ww_thread_interval *interval,
                                              struct ww_window window);

#endif
