/* The goroutines of a process that runs on, as a series of looks from outside finds them. */
#ifndef WW_LIVE_RUNTIME_GO_GOROUTINES_H
#define WW_LIVE_RUNTIME_GO_GOROUTINES_H

#include "live/runtime/go/program.h"
#include "live/runtime/runtime.h"
#include "model/goroutine_wait.h"

enum { WW_GO_DEEPEST = 48, WW_GO_MOST_GOROUTINES = 1 << 15 };

/* The runtime's own numbers. */
enum ww_go_status { WW_GO_RUNNABLE = 1, WW_GO_RUNNING, WW_GO_IN_CALL, WW_GO_WAITING };

struct ww_go_stack {
    size_t depth;
    struct ww_go_place *places[WW_GO_DEEPEST]; /* innermost first */
};

/* One goroutine, for as long as it stays where it is. */
struct ww_goroutine {
    uint64_t address, id; /* the id is 0 if the record is not in use */
    uint64_t stay;        /* a hash that changes whenever it has run */
    uint64_t stack_pointer, stack_end, resumes_at;
    int64_t since;
    uint32_t looks;
    uint8_t status;
    bool began_earlier; /* than the first look */

    /* The rest is there once it has been inspected. */
    struct ww_go_stack *stack;
    uint8_t reason;  /* enum ww_goroutine_reason */
    uint64_t object; /* the address of the lock or channel, or 0 */
    uint64_t holder; /* the id of the goroutine that probably holds it up, or 0 */
    struct ww_go_stack *holders_stack;
    uint32_t next_search; /* for that, in looks */
};

/* The state of ww_runtime_go. */
struct ww_goroutines {
    struct ww_go_program program;
    WW_VEC(struct ww_goroutine) list; /* in the runtime's order */
    uint32_t looks, failures;
    uint32_t inspections_left; /* in this look */
    uint64_t unseen;           /* the most goroutines that a look had to leave out */
    uint64_t unseen_counted;   /* for whoever reports that */
};

extern const struct ww_runtime ww_runtime_go;

/* Gets each wait that is over. */
typedef void ww_goroutine_sink(void *context, const struct ww_goroutine *goroutine);

/* Brings the list up to date, and inspects those that have stayed since the last look. `sink` may
 * be NULL. False if the process has gone or its layout is not known. */
bool ww_look_at_goroutines(struct ww_goroutines *all, int64_t now, ww_goroutine_sink *sink,
                           void *context);
/* Reads its stack, and what it waits for. False if it runs or has moved on, and when this look has
 * used up its inspections. */
bool ww_inspect_goroutine(struct ww_goroutines *all, struct ww_goroutine *goroutine);

/* holders.c. Go keeps no owner of a lock, so this is inferred. NULL if nobody seems to hold it. */
const struct ww_goroutine *ww_find_go_holder(struct ww_goroutines *all,
                                             const struct ww_goroutine *waiter);

#endif
