/* Keeps the watcher's cost within its limits, by recording less. */
#include "live/bpf/probes.h"
#include "live/proc/proc.h"
#include "report/watch/watch.h"

#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

/* More detail is tried after the shortest time at first, and after twice as long each time that it
 * has proved too much. */
static const int64_t LEAST_PATIENCE_NS = 4000000000;
static const int64_t MOST_PATIENCE_NS = 64000000000;
enum { TRIM_PERIOD_NS = 20000000, TRIM_THRIFT = 20 };
/* For the symbols of the next large program. */
enum { HEADROOM = 20 << 20 };

int64_t ww_resident_bytes(void)
{
    char text[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/self/statm"), text);
    return strtoll(text + strcspn(text, " "), NULL, 10) * getpagesize();
}

void ww_release_free_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* Reviews have a limit of their own. */
static void take_reading(struct ww_watch *watch)
{
    watch->governor.measured_at = ww_capture_now();
    watch->governor.own_ns = ww_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - watch->counts.review_ns;
    watch->governor.lost = watch->recent.capture.lost;
}

void ww_watch_start_governor(struct ww_watch *watch)
{
    struct ww_governor *governor = &watch->governor;
    governor->detail = governor->told_detail = governor->most_detail =
        watch->recent.capture.stacks ? WW_DETAIL_FULL : WW_DETAIL_NO_STACKS;
    take_reading(watch);
}

/* Symbols are the one thing that nothing else bounds. A second unloading takes those in use too. */
void ww_watch_govern_memory(struct ww_watch *watch)
{
    const struct ww_recent *recent = &watch->recent;
    int64_t allowed = (int64_t)(watch->governor.most_bytes - recent->flight.reserved) - HEADROOM;
    int64_t now = ww_capture_now();
    if (!recent->capture.probes || now < watch->governor.next_trim)
        return;
    for (int step = 0; step < 3 && ww_resident_bytes() > allowed; step++) {
        if (step)
            ww_probes_unload_symbols(recent->capture.probes);
        ww_release_free_memory();
    }
    watch->governor.next_trim =
        now + WW_MAX(TRIM_PERIOD_NS, TRIM_THRIFT * (ww_capture_now() - now));
}

static struct ww_error *shed_detail(struct ww_watch *watch, const char *reason)
{
    struct ww_governor *governor = &watch->governor;
    int64_t now = ww_capture_now();
    bool has_just_tried = now < governor->retry_at + 2 * LEAST_PATIENCE_NS;
    governor->patience_ns =
        has_just_tried ? WW_MIN(2 * governor->patience_ns, MOST_PATIENCE_NS) : LEAST_PATIENCE_NS;
    governor->retry_at = now + governor->patience_ns;
    if (--governor->detail < governor->told_detail)
        ww_warn(&watch->job->warnings, "overload (%s): %s", reason,
                governor->detail ? "leaving out stacks"
                                 : "watching only now and then, so stalls will be missed");
    governor->told_detail = WW_MIN(governor->told_detail, governor->detail);
    if (governor->detail) {
        ww_probes_take_stacks(watch->recent.capture.probes, false);
        return NULL;
    }
    WW_TRY(ww_recent_pause(&watch->recent));
    return ww_watch_review(watch, WW_REVIEW_DUE);
}

static struct ww_error *add_detail(struct ww_watch *watch)
{
    struct ww_governor *governor = &watch->governor;
    if (governor->detail++ != WW_DETAIL_PAUSED) {
        ww_probes_take_stacks(watch->recent.capture.probes, true);
        return NULL;
    }
    WW_TRY(ww_recent_resume(&watch->recent));
    watch->trigger.started_at = watch->recent.started_at;
    return NULL;
}

/* One busy second is let pass, as when a large program starts and its symbols are read. */
static struct ww_error *choose_detail(struct ww_watch *watch)
{
    struct ww_governor *governor = &watch->governor;
    const struct ww_governor before = *governor;
    take_reading(watch);
    int64_t now = governor->measured_at;
    int64_t percent =
        100 * (governor->own_ns - before.own_ns) / WW_MAX(now - before.measured_at, 1);
    bool is_overloaded = governor->detail && percent > governor->most_percent;
    governor->was_overloaded = is_overloaded;
    watch->counts.blind_ns += governor->detail ? 0 : now - before.measured_at;
    if (governor->lost && !before.lost)
        ww_warn(&watch->job->warnings, "events were lost on a full buffer; raise --buffer-size");
    if (is_overloaded && (before.was_overloaded || governor->told_detail < governor->most_detail)) {
        char reason[64];
        snprintf(reason, sizeof reason, "%" PRId64 "%% of a CPU, against --cpu-limit %" PRId64,
                 percent, governor->most_percent);
        WW_TRY(shed_detail(watch, reason));
    } else if (now >= governor->retry_at && governor->detail < governor->most_detail &&
               percent <= governor->most_percent / 2) {
        WW_TRY(add_detail(watch));
    } else if (governor->told_detail < governor->detail &&
               governor->detail == governor->most_detail &&
               now >= governor->retry_at + 2 * LEAST_PATIENCE_NS) {
        governor->told_detail = governor->detail;
        ww_watch_note(watch, "the overload is over");
    }
    return NULL;
}

struct ww_error *ww_watch_govern_time(struct ww_watch *watch)
{
    const struct ww_flight *flight = &watch->recent.flight;
    if (flight->cut_short && !watch->governor.told_of_memory)
        ww_warn(&watch->job->warnings, "--memory holds only the last %s at this rate of events",
                ww_say_duration(ww_flight_reach(flight)).text);
    watch->governor.told_of_memory |= flight->cut_short;
    WW_TRY(watch->recent.capture.probes ? choose_detail(watch) : NULL);
    take_reading(watch);
    return NULL;
}
