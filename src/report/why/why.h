/* What the files of `why` share. */
#ifndef WW_REPORT_WHY_H
#define WW_REPORT_WHY_H

#include "report/explaining.h"

struct ww_why {
    struct ww_job *job;
    struct ww_explainer explainer;
    int64_t limit;      /* of causes in text */
    int64_t tree_limit; /* of stalls in text */
    bool all_frames;
    const char *advice; /* that was given last */
    const char *span;   /* with --span: the name of the slowest that matches */
    uint64_t span_count;
    struct ww_request_finding request; /* with --request; else its number is 0 */
    WW_VEC(uint32_t) subjects;
    /* The wait-for graph, summed over the subjects. */
    WW_VEC(struct ww_why_edge {
        uint32_t from, to; /* threads; `to` is 0 where the cause has none */
        int cause;         /* WW_NONE: `to` ended the wait */
        int64_t ns;
    })
    edges;
    struct ww_map edge_indices;
};

/* why_subject.c: plays the trace, and fills `explainer`, `span` and `subjects`. */
struct ww_error *ww_why_find_subjects(struct ww_why *why);

/* why_request.c: for --request. The first loads the trace, and the second makes the account. */
struct ww_error *ww_why_find_request(struct ww_why *why);
struct ww_error *ww_why_attribute_request(struct ww_why *why);
struct ww_error *ww_why_write_request(struct ww_why *why);
void ww_why_write_request_keys(struct ww_why *why);
/* Makes it `request.first`, in a timeline that is loaded. */
struct ww_error *ww_why_take_request(struct ww_why *why, uint32_t number);
/* The sentence of its text. */
struct ww_sentence ww_why_say_request(struct ww_why *why);
/* As in the sentence, the time that went to other requests is queueing, also after the read. */
int64_t ww_why_queued_ns(const struct ww_request_finding *found);

/* Whether the window that was asked for is exactly one of the thread's waits, and which. */
bool ww_why_finds_one_wait(struct ww_why *why, uint32_t thread, struct ww_wait *wait);
/* Makes the account of that wait, or else of the thread's time in the window. */
struct ww_error *ww_why_attribute_thread(struct ww_why *why, uint32_t thread);

/* Writes these subjects as one. The first stands for all. */
struct ww_error *ww_why_write_text(struct ww_why *why, const uint32_t *subjects, size_t count);
/* Puts the subjects of each pool together. False without memory. */
bool ww_why_sort_by_pool(struct ww_why *why);
/* How many subjects from `first` on the text then takes as one. */
size_t ww_why_pool_size(struct ww_why *why, size_t first);

/* Each of these takes the subject whose account has just been made. */
struct ww_error *ww_why_write_folded(const struct ww_why *why);
struct ww_error *ww_why_add_to_graph(struct ww_why *why);

/* Draws the account, which stands for waits of `total_ns`, as a tree. */
struct ww_error *ww_why_write_tree(struct ww_why *why, const struct ww_finding *finding,
                                   int64_t total_ns);

void ww_why_write_graph(const struct ww_why *why);

#endif
