/* What the files of `top` share. */
#ifndef WW_REPORT_TOP_H
#define WW_REPORT_TOP_H

#include "explain/wording/sentence.h"
#include "live/proc/sampler.h"
#include "live/record/recent.h"
#include "report/report.h"

/* In the order of --sort's words. */
enum ww_top_order { WW_BY_WAIT, WW_BY_RUN, WW_BY_SWITCHES, WW_BY_NAME, WW_BY_TID };

/* With --trace: the latest events, and what they show. */
struct ww_top_trace {
    struct ww_recent recent;
    WW_VEC(struct ww_sentence) map; /* a line for each CPU, then the legend */
    WW_VEC(struct ww_top_stall {
        int64_t tid, ns;
        struct ww_words name;
        struct ww_sentence sentence;
    })
    stalls;
};

struct ww_top {
    struct ww_job *job;
    struct ww_sampler sampler;
    struct ww_top_trace *trace; /* or NULL */
    int64_t interval_ns, count, limit;
    enum ww_top_order order;
    char filter[64]; /* typed on the screen: a part of a name, or a pid or tid */
    WW_VEC(struct ww_top_row {
        const struct ww_sampled_thread *thread;
        int64_t key; /* larger first */
    })
    rows;

    struct screen *screen; /* ncurses's; NULL without a terminal */
    size_t first_shown, map_width;
    bool typing;
};

/* top.c: fills `rows` from the latest sample. */
struct ww_error *ww_top_arrange(struct ww_top *top);
/* Negative if it is not known. */
double ww_top_percent(const struct ww_top *top, int64_t ns);
double ww_top_throttled_percent(const struct ww_sampled_thread *thread);

/* ---- top_trace.c ---- */

struct ww_error *ww_top_trace_start(struct ww_top *top);
/* Fills `map` and `stalls`. */
struct ww_error *ww_top_trace_analyse(struct ww_top *top);
/* Accepts NULL. */
void ww_top_trace_destroy(struct ww_top_trace *trace);

/* ---- top_screen.c ---- */

struct ww_error *ww_top_screen_open(struct ww_top *top);
void ww_top_screen_close(struct ww_top *top);
void ww_top_screen_resize(struct ww_top *top);
void ww_top_screen_draw(struct ww_top *top);
/* Takes the keys that have been typed. Returns false to quit. */
bool ww_top_screen_take_keys(struct ww_top *top);

#endif
