/* What has been learnt of a timeline's sites, threads and requests. Each thing is worked out when
 * it is first asked for, and never changes after that.
 *
 * A file in this folder uses only those before it here:
 *
 *   servers              where well-known servers idle
 *   functions, markers   what a stack or a marker says
 *   evidence             what a wait's own facts say
 *   peers, namesakes     who else uses its object, or has its thread's name
 *   profile              each thread's sites, and those where it rests
 *   owners               the request that a thread or a call works for
 *   requests             whether the server worked on a request, or parked it
 *   holders              who may hold a lock that has no recorded owner
 *   sites, guesses       the role of a site
 *   classify             the one function that gives a wait its rule
 *   repeats              the brief sleeps that need not be classed again */
#ifndef WW_EXPLAIN_ROLE_WAITS_H
#define WW_EXPLAIN_ROLE_WAITS_H

#include "explain/role/functions.h"
#include "explain/role/wait.h"

enum { WW_SITE_SAMPLES = 4 };

/* A thread's sleeps at one site, or, without sites, those that ended in one way. */
struct ww_site_profile {
    uint64_t key;
    int64_t total_ns, longest_ns;
    int64_t last_sample_ns; /* the length of the last of `samples`; 0 until it has them all */
    uint32_t count;
    uint32_t woken; /* how many did not time out */
    uint32_t takes; /* how many were followed by the read of a request */
    /* Of its waits for a reply: how many that socket ended, and how many another descriptor. */
    uint32_t answered, passed_over;
    uint32_t first, last; /* indices in the track */
    /* The longest that did not time out, longest first, as indices plus 1. */
    uint32_t samples[WW_SITE_SAMPLES];
    uint8_t evidence; /* enum ww_rule, of the longest */
    uint8_t role;     /* enum ww_rule; WW_NO_RULE until it is asked for */
    bool is_rare;     /* the thread comes here far less often than to another site */
    bool is_minor;    /* and spends less time here than at its others */
    bool is_alone;    /* it has no other site at which it could rest */
    bool rests;       /* it is where the thread awaits work, as far as the thread alone shows */
};

/* How a thread spends its time, over the whole trace. */
struct ww_thread_profile {
    WW_VEC(struct ww_site_profile) sites;
    int64_t ns[WW_STATE_COUNT];
    int64_t known_ns;
    int64_t longest_timer_ns; /* of the sleeps that its own timer ended */
    int64_t longest_ended_ns; /* of the sleeps that ended inside the trace */
    uint32_t preemptions, waits, sleeps, timer_sleeps;
    ww_name resting_marker; /* in which it sleeps nearly all the time, or 0 */
    bool in_kernel;         /* see ww_is_kernel_thread */
    bool changes_priority;
    bool runs_loop;  /* it rests in an epoll, or in a poll of several connections */
    bool only_ticks; /* no other thread ever gives it work */
};

/* Whose a turn is. All are numbers of turns, or 0. */
struct ww_turn_owner {
    uint32_t request; /* of a call: the one that it was made for */
    uint32_t earlier; /* of a call: that request's call before it. Of a request: its last call */
};

/* Set `timeline` and `stacks.tables`, and zero the rest. */
struct ww_waits {
    const struct ww_timeline *timeline;
    struct ww_stack_reader stacks;
    WW_VEC(uint8_t) evidence;                    /* by detail: its enum ww_rule plus 1 */
    WW_VEC(uint64_t) places;                     /* by detail; see ww_place_of */
    WW_VEC(struct ww_thread_profile *) profiles; /* by thread; NULL until it is needed */
    WW_VEC(uint8_t) recorders;                   /* by thread: whether it is one's, plus 1 */
    struct ww_map site_indices;                  /* by thread and key, plus 1 */
    struct ww_map users;                         /* see peers.c */
    struct ww_map homes;                         /* see namesakes.c */
    struct ww_map queues;                        /* see holders.c */
    struct ww_map library_frames;                /* see hot_code.c */
    struct ww_map by_tid;                        /* the first thread's index */
    WW_VEC(struct ww_turn_owner) owners;         /* by turn */
    WW_VEC(uint8_t) fates;                       /* by turn: its enum ww_fate */
    bool *guessed_owners;                        /* by turn, beside `owners` */
    WW_VEC(uint8_t) ways_of_serving;             /* by process; see owners.h */
    size_t mark_hint;                            /* where the last search among marks ended */
    unsigned fate_depth;
    bool users_known;
    bool failed; /* memory ran out, so some answer may have been wrong */
};

static inline void ww_waits_deinit(struct ww_waits *waits)
{
    for (size_t i = 0; i < waits->profiles.count; i++) {
        if (waits->profiles.items[i])
            free(waits->profiles.items[i]->sites.items);
        free(waits->profiles.items[i]);
    }
    free(waits->profiles.items);
    free(waits->evidence.items);
    free(waits->places.items);
    free(waits->recorders.items);
    free(waits->owners.items);
    free(waits->fates.items);
    free(waits->guessed_owners);
    free(waits->ways_of_serving.items);
    ww_map_deinit(&waits->site_indices);
    ww_map_deinit(&waits->users);
    ww_map_deinit(&waits->homes);
    ww_map_deinit(&waits->queues);
    ww_map_deinit(&waits->library_frames);
    ww_map_deinit(&waits->by_tid);
    ww_stack_reader_deinit(&waits->stacks);
}

#endif
