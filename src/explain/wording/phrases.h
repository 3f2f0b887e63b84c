/* Threads, wait sites and objects in words. All text made here is safe for a terminal. */
#ifndef WW_EXPLAIN_WORDING_PHRASES_H
#define WW_EXPLAIN_WORDING_PHRASES_H

#include "base/text.h"
#include "explain/role/evidence.h"
#include "explain/role/namesakes.h"

/* A zeroed one is empty. What does not fit is dropped. */
struct ww_sentence {
    char text[1024];
    size_t used;
};

WW_PRINTF(2, 3) void ww_sentence_add(struct ww_sentence *sentence, const char *format, ...);

/* The thread's stem, or "thread 12" if it has no name. */
struct ww_words ww_say_pool(const struct ww_timeline *timeline, size_t thread);
/* Its name, or "thread 12". */
struct ww_words ww_say_thread(const struct ww_timeline *timeline, size_t thread);
/* " of pod web-0" in a container; " of shop.service" or " :5433" where another service has threads
 * of its name; otherwise "". */
struct ww_words ww_say_home(struct ww_waits *waits, size_t thread);
bool ww_either_is_in_container(const struct ww_timeline *timeline, size_t thread, size_t other);
/* " of pod web-0", " of cron.service" or " of the host", for a thread that is named after `other`.
 * It is "" unless a container's boundary lies between them. */
struct ww_words ww_say_home_beside(const struct ww_timeline *timeline, size_t thread, size_t other);
/* The thread's name, followed by that. */
struct ww_words ww_say_thread_beside(const struct ww_timeline *timeline, size_t thread,
                                     size_t other);
/* A process's name without its folders. */
struct ww_words ww_say_process(const char *name);
/* "control (154, RT 30)", with its priority at that time. */
struct ww_words ww_say_thread_fully(const struct ww_timeline *timeline, size_t thread,
                                    int64_t time);

/* A function without what a runtime or compiler wraps around its name; "" for 0. */
struct ww_words ww_say_function(const struct ww_timeline *timeline, ww_name function);
/* " in find_row", " in fdatasync on /srv/db/wal" or " in pipe_read"; "" if nothing is known. */
struct ww_words ww_say_place(struct ww_waits *waits, const struct ww_wait *wait);
/* " (from LockAcquire)", if only a near caller's name shows that the program waits for a lock. */
struct ww_words ww_say_locking_caller(struct ww_waits *waits, const struct ww_wait *wait);
/* " (from refresh)": the application's function that called the one which waited. Calls often go
 * through one helper, whose name says little. */
struct ww_words ww_say_own_caller(struct ww_waits *waits, const struct ww_wait *wait);
/* " in find_row"; "" unless the stack shows the program's own function. */
struct ww_words ww_say_code(struct ww_waits *waits, const struct ww_wait *wait);
/* "mutex table_lock", "a monitor", "flock on /srv/backup.lock". */
struct ww_words ww_say_lock(struct ww_waits *waits, const struct ww_wait *wait);
/* The object as text; a socket goes by its other end. "" for 0. */
struct ww_words ww_say_object(const struct ww_timeline *timeline, uint32_t object);
/* A request's label. One with spaces beyond HTTP's, as SQL has, is put in quotes. */
struct ww_words ww_say_label(const struct ww_timeline *timeline, ww_name label);
/* "pod web-0", "container 3f2a9c81d0b4", "nginx.service", or else the path. */
struct ww_words ww_say_cgroup(const struct ww_timeline *timeline, uint32_t cgroup);
/* The same for the very cgroup that has a limit: "nginx.service in container shop". */
struct ww_words ww_say_limited_cgroup(const struct ww_timeline *timeline, ww_name path);
/* " of pod web-0"; "" outside containers. */
struct ww_words ww_say_container(const struct ww_timeline *timeline, uint32_t cgroup);
/* "8,200" */
struct ww_words ww_say_count(int64_t count);

#endif
