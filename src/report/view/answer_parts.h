/* What answer.c and answer_marks.c share. */
#ifndef WW_REPORT_VIEW_ANSWER_PARTS_H
#define WW_REPORT_VIEW_ANSWER_PARTS_H

#include "report/view/answer.h"
#include "report/view/waterfall.h"

#include <inttypes.h>

/* Of a long chain, so many threads are pinned at each end. Up to WW_MOST_NAMED more are pinned
 * because the sentence names them. */
enum { WW_CHAIN_ENDS = 6, WW_MOST_NAMED = 6 };

struct ww_page_answer {
    struct ww_why *why;
    struct ww_out *out;
    const struct ww_timeline *timeline;
    const struct ww_account *account;
    struct ww_window page;
    struct ww_work_stage asked;  /* the thread and the time that `why` is asked about */
    struct ww_work deadline;     /* the late frame or start-up that was chosen, if it has a name */
    struct ww_stall_group group; /* the stall that leads the text; of length 0 if there is none */
    const struct ww_waterfall *waterfall; /* for a request; otherwise NULL */
    struct ww_finding finding;
    struct ww_sentence sentence;
    uint32_t pinned[2 * WW_CHAIN_ENDS + 1 + WW_MOST_NAMED];
    size_t pinned_count;
};

static inline void ww_write_extent(struct ww_out *out, struct ww_window window, int64_t origin)
{
    ww_out_printf(out, "\"start\":%" PRId64 ",\"end\":%" PRId64, window.start - origin,
                  window.end - origin);
}

/* answer_marks.c: what to draw over the tracks for the finding. It uses up the account. */
struct ww_error *ww_write_marks(struct ww_page_answer *answer);

#endif
