/* Keeps the watcher's cost within its limits, by recording less. */
#include "base/system.h"
#include "live/bpf/probes.h"
#include "live/proc/proc.h"
#include "report/watch/watch.h"

#include <inttypes.h>
#include <unistd.h>

/* The limit on CPU time holds on average over this long, so that a large program may start. */
static const int64_t BURST_NS = 5000000000;
/* More detail is tried after the shortest time at first, and after twice as long each time that it
 * has soon proved too much. */
static const int64_t LEAST_PATIENCE_NS = 4000000000;
static const int64_t MOST_PATIENCE_NS = 32000000000;
static const int64_t TRIAL_NS = 10000000000;
/* For the symbols of the next large program. */
enum { HEADROOM = 20 << 20 };

int64_t ww_resident_bytes(void)
{
    char text[WW_PROC_TEXT_SIZE];
    ww_proc_read(ww_proc_file(AT_FDCWD, "/proc/self/statm"), text);
    return strtoll(text + strcspn(text, " "), NULL, 10) * getpagesize();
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

/* Symbols have a bound of their own, but that may be more than the events leave. Those at rest go
 * first, and the others only if they must, since they will be read again. */
static void govern_memory(struct ww_watch *watch)
{
    struct ww_governor *governor = &watch->governor;
    const struct ww_capture *capture = &watch->recent.capture;
    /* The kernel's buffers count twice, for their backlog. A large machine's come on top. */
    int64_t buffers = (int64_t)(capture->wanted_ring_size * capture->cpus);
    int64_t allowed = (int64_t)governor->most_bytes + 2 * WW_MAX(buffers - WW_WATCH_BUFFERS, 0);
    int64_t room = WW_MAX((int64_t)watch->recent.flight.reserved, HEADROOM);
    if (ww_resident_bytes() + room <= allowed)
        return;
    ww_probes_unload_symbols(capture->probes);
    ww_release_free_memory();
    if (ww_resident_bytes() <= allowed)
        return;
    ww_probes_unload_symbols(capture->probes); /* none has been read since the call above */
    ww_release_free_memory();
    if (governor->told_of_symbols || ww_resident_bytes() <= allowed)
        return;
    governor->told_of_symbols = true;
    ww_warn(&watch->job->warnings, "the symbols of the programs that run now take more than "
                                   "--memory allows; --no-stacks needs none");
}

static struct ww_error *shed_detail(struct ww_watch *watch, const char *reason)
{
    struct ww_governor *governor = &watch->governor;
    int64_t now = ww_capture_now();
    bool has_just_tried = governor->added_at && now < governor->added_at + TRIAL_NS;
    governor->debt_ns = 0;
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
    governor->paused_at = now;
    WW_TRY(ww_recent_pause(&watch->recent));
    return ww_watch_review(watch, WW_REVIEW_DUE);
}

static struct ww_error *add_detail(struct ww_watch *watch)
{
    struct ww_governor *governor = &watch->governor;
    governor->added_at = governor->measured_at;
    governor->retry_at = governor->added_at + LEAST_PATIENCE_NS;
    if (governor->detail++ != WW_DETAIL_PAUSED) {
        ww_probes_take_stacks(watch->recent.capture.probes, true);
        return NULL;
    }
    WW_TRY(ww_recent_resume(&watch->recent));
    watch->trigger.started_at = watch->recent.started_at;
    watch->counts.blind_ns += ww_capture_now() - governor->paused_at;
    return NULL;
}

static struct ww_error *choose_detail(struct ww_watch *watch)
{
    struct ww_governor *governor = &watch->governor;
    const struct ww_governor before = *governor;
    take_reading(watch);
    int64_t now = governor->measured_at;
    int64_t percent =
        100 * (governor->own_ns - before.own_ns) / WW_MAX(now - before.measured_at, 1);
    int64_t excess = (percent - governor->most_percent) * (now - before.measured_at) / 100;
    governor->debt_ns = WW_MAX(governor->debt_ns + excess, 0);
    if (governor->lost && !before.lost)
        ww_warn(&watch->job->warnings, "events were lost on a full buffer; raise --buffer-size");
    if (governor->detail && governor->debt_ns > BURST_NS / 100 * governor->most_percent) {
        char reason[64];
        snprintf(reason, sizeof reason, "%" PRId64 "%% of a CPU, against --cpu-limit %" PRId64,
                 percent, governor->most_percent);
        WW_TRY(shed_detail(watch, reason));
    } else if (now >= governor->retry_at && governor->detail < governor->most_detail &&
               (!governor->detail || percent <= governor->most_percent / 2)) {
        WW_TRY(add_detail(watch));
    } else if (governor->told_detail < governor->detail &&
               governor->detail == governor->most_detail && now >= governor->added_at + TRIAL_NS) {
        governor->told_detail = governor->detail;
        ww_watch_note(watch, "the overload is over");
    }
    return NULL;
}

struct ww_error *ww_watch_govern(struct ww_watch *watch)
{
    const struct ww_flight *flight = &watch->recent.flight;
    if (flight->cut_short && !watch->governor.told_of_memory)
        ww_warn(&watch->job->warnings, "--memory holds only the last %s at this rate of events",
                ww_say_duration(ww_flight_reach(flight)).text);
    watch->governor.told_of_memory |= flight->cut_short;
    if (!watch->recent.capture.probes)
        return NULL;
    WW_TRY(choose_detail(watch));
    govern_memory(watch);
    take_reading(watch);
    return NULL;
}
