/* What the files of `check` share. `watch` holds the same budgets. */
#ifndef WW_REPORT_CHECK_H
#define WW_REPORT_CHECK_H

#include "report/explaining.h"
#include "trace/figures.h"

/* What a budget limits. The first ones are the time in each state. */
enum ww_quantity {
    WW_QUANTITY_STALL = WW_STATE_COUNT,
    WW_QUANTITY_MAX,
    WW_QUANTITY_SWITCHES,
    WW_QUANTITY_PERCENTILE,
};

/* In the order of precedence among the threads of one budget. */
enum ww_outcome { WW_UNMATCHED, WW_NO_VALUE, WW_KEPT, WW_IN_DOUBT, WW_BROKEN };

/* How one thread or service did. */
struct ww_reading {
    struct ww_wait stall;     /* for a budget on stalls: the longest, if there is one */
    struct ww_wait unclassed; /* and the longest wait that may or may not be one */
    enum ww_outcome outcome;
    uint32_t thread;
    int64_t value;            /* what the trace shows for certain, or WW_NONE */
    int64_t worst_case;       /* if all unknown time counted */
    struct ww_window longest; /* the stretch that added most to the value; may be empty */

    /* For a service. Its `thread` and `stall` are those of `request`, the slowest. */
    struct ww_request request;
    struct ww_request_sample slowest; /* of those over the limit */
    int64_t request_count, over_count;
};

struct ww_budget {
    const char *text, *pattern;
    uint32_t port;     /* of a budget that begins with one; else 0 */
    const char *label; /* a glob on requests' labels; NULL for any */
    enum ww_quantity quantity;
    double percentile;
    int64_t limit; /* nanoseconds, switches or, with `is_share`, millionths of the thread's life */
    bool is_share, allows_limit;

    /* From the check. */
    enum ww_outcome outcome;
    const char *finding; /* printable lines */
};

static inline bool ww_budget_breaks(const struct ww_budget *budget, int64_t value)
{
    return value > budget->limit || (value == budget->limit && !budget->allows_limit);
}

static inline bool ww_budget_suits_requests(const struct ww_budget *budget)
{
    return budget->quantity == WW_QUANTITY_MAX || budget->quantity == WW_QUANTITY_PERCENTILE;
}

struct ww_check {
    struct ww_job *job;
    WW_VEC(struct ww_budget) budgets;
    struct ww_arena texts;
    struct ww_explainer explainer;
    struct ww_thread_figures figures;
    /* The chosen threads under their own and their process's name, sorted by that name. */
    WW_VEC(struct ww_named_thread {
        const char *name;
        uint32_t thread;
    })
    by_name;
    WW_VEC(int64_t) delays;
    WW_VEC(struct ww_reading) readings; /* of the budget in hand */
};

/* check.c */

void ww_check_deinit(struct ww_check *check);
/* Fills `readings` with those of the budget's threads or services, worst first. */
struct ww_error *ww_check_take_readings(struct ww_check *check, const struct ww_budget *budget);
/* `finding` gets a main charge only for a breach that one interval explains. */
struct ww_error *ww_check_say_reading(struct ww_check *check, const struct ww_budget *budget,
                                      const struct ww_reading *reading, struct ww_finding *finding,
                                      struct ww_sentence *sentence);

/* budget.c: fills `budgets` from --budget and --budgets. */
struct ww_error *ww_check_read_budgets(struct ww_check *check);

/* check_measure.c */

/* What the trace would have to hold for the budget to be measured; NULL if it does. */
const char *ww_check_lacking(const struct ww_check *check, const struct ww_budget *budget);
struct ww_error *ww_check_measure(struct ww_check *check, const struct ww_budget *budget,
                                  size_t thread, struct ww_reading *reading);

/* check_requests.c */

/* Appends a reading for each service that has such requests. */
struct ww_error *ww_check_measure_requests(struct ww_check *check, const struct ww_budget *budget);
struct ww_error *ww_check_say_requests(struct ww_check *check, const struct ww_reading *reading,
                                       struct ww_finding *finding, struct ww_sentence *sentence);
/* Why a budget on a port has no reading. */
void ww_check_say_no_requests(const struct ww_check *check, const struct ww_budget *budget,
                              struct ww_sentence *sentence);

/* junit.c: writes the outcomes to the file that --junit names, if any. */
struct ww_error *ww_check_write_junit(const struct ww_check *check);

#endif
