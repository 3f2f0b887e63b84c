/* The critical path of a command: the steps that, one after another, made it as long as it was. */
#ifndef WW_REPORT_PATH_H
#define WW_REPORT_PATH_H

#include "report/explaining.h"

/* Writes `limit` incidents as text. The path of a recorded command comes before them, unless the
 * command mostly rested or has slow requests. It then follows them if the job chooses that command
 * with --family, and it started other processes. */
struct ww_error *ww_write_path_and_stalls(struct ww_job *job, const struct ww_incidents *incidents,
                                          size_t limit);

/* ---- For this folder, and for the page ---- */

enum { WW_LEADING_PROCESSES = 5 }; /* that a path lists beside the stalls */
enum { WW_PATH_CAUSES = WW_CAUSE_SET_ASIDE + 1 };

/* The branch beside the path that was closest to being the path itself. */
struct ww_rival {
    const struct ww_process *process; /* NULL if there is none */
    int64_t slack;                    /* how much later it could have ended */
};

/* One process's unbroken part of the path. */
struct ww_step {
    struct ww_window window;
    int64_t running_ns, queued_ns;
    struct ww_rival rival;
    uint32_t thread; /* the index of the one with the longest part of the main cause */
    uint32_t charge; /* the id of that part's charge */
};

/* A part of the path in which a thread waited on a file. */
struct ww_file_wait {
    int64_t ns;
    uint32_t thread, file;
};

struct ww_path {
    struct ww_job *job;
    struct ww_explainer *explainer;
    uint32_t subject;             /* the index of the command's thread that ended last */
    bool inferred;                /* the trace does not say that this is the command */
    WW_VEC(struct ww_step) steps; /* in time order, without gaps; at least one */
    WW_VEC(struct ww_file_wait) file_waits;
};

void ww_path_deinit(struct ww_path *path);
/* For each charge's id, its index in the account. The caller frees it; NULL without memory. */
size_t *ww_path_charges_by_id(const struct ww_path *path);

/* path_subject.c: sets `subject` and `inferred`. `pid` is 0 for the recorded command. */
struct ww_error *ww_path_find_subject(struct ww_path *path, int32_t pid);
/* path_steps.c */
struct ww_error *ww_path_find_steps(struct ww_path *path);
/* The thread whose step a charge is part of. The kernel's threads work for others. */
uint32_t ww_path_owner(const struct ww_path *path, const struct ww_charge *charge);
/* What that thread did: "ran optimise", "waited for the disk". */
struct ww_sentence ww_path_say_charge(const struct ww_path *path, const struct ww_charge *charge);
/* path_rivals.c: sets each step's `rival`. */
struct ww_error *ww_path_find_rivals(struct ww_path *path);
/* path_details.c: for the process with this ww_path_process_key. They add nothing where the trace
 * shows too little, and give false without memory. */
bool ww_path_say_hottest(const struct ww_path *path, uint64_t process,
                         struct ww_sentence *sentence);
bool ww_path_say_files(const struct ww_path *path, uint64_t process, int64_t least_ns,
                       struct ww_sentence *sentence);
/* path_lead.c: whether the path, which has just been found, comes before the incidents. */
bool ww_path_leads(const struct ww_path *path, const struct ww_incidents *incidents);
/* path_text.c: lists the `limit` processes with most of the path. */
struct ww_error *ww_path_write_text(const struct ww_path *path, size_t limit);

static inline const struct ww_thread *ww_path_thread(const struct ww_path *path, size_t index)
{
    return ww_timeline_thread(&path->explainer->timeline, index);
}

/* Equal for the threads of one process. A thread whose process is not known stands alone. */
static inline uint64_t ww_path_process_key(const struct ww_path *path, size_t index)
{
    const struct ww_process *process = ww_path_thread(path, index)->process;
    return process ? 2ULL * process->index : 2ULL * index + 1;
}

static inline struct ww_window ww_path_window(const struct ww_path *path)
{
    return (struct ww_window){path->steps.items->window.start,
                              path->steps.items[path->steps.count - 1].window.end};
}

#endif
