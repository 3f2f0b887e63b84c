/* Tells of incidents, counts their repeats, and saves the evidence. */
#include "live/proc/proc.h"
#include "report/stalls/stalls.h"
#include "report/watch/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* A repeat that is this many times longer than the saved one is another event for its victims. */
enum { MUCH_WORSE = 5, SECOND = 1000000000 };

static const struct ww_column own_columns[] = {{.key = "recording"}, {.key = "saved"},
                                               {.key = "time"},      {.key = "victims"},
                                               {.key = "seen"},      {.key = "budget"}};
_Static_assert(WW_STALL_CELLS + WW_LENGTH(own_columns) <= WW_WATCH_MOST_COLUMNS, "");

void ww_watch_begin_journal(struct ww_watch *watch)
{
    memcpy(watch->columns, ww_stall_columns, sizeof ww_stall_columns);
    memcpy(watch->columns + WW_STALL_CELLS, own_columns, sizeof own_columns);
    ww_table_begin(&watch->job->table, watch->columns, WW_STALL_CELLS + WW_LENGTH(own_columns));
}

static struct timespec wall_time(int64_t time)
{
    time += ww_clock_ns(CLOCK_REALTIME) - ww_capture_now();
    return (struct timespec){time / SECOND, time % SECOND};
}

const char *ww_watch_save(struct ww_watch *watch, const char *subject)
{
    if (watch->tried_saving)
        return watch->recording;
    watch->tried_saving = true;
    if (mkdir(watch->store.folder, 0700) == 0)
        ww_warn(&watch->job->warnings, "%s was missing, and has been made anew",
                watch->store.folder);
    bool failed = ww_watch_survive(
        watch, ww_store_save(&watch->store, fileno(watch->recent.copy.file),
                             wall_time(ww_capture_now()), subject, &watch->recording));
    ++*(failed ? &watch->counts.unsaved : &watch->counts.saved);
    return watch->recording;
}

/* A new cause takes the place of the one that was last seen longest ago. */
static struct ww_known_cause *find_cause(struct ww_watch *watch, uint64_t cause)
{
    struct ww_known_cause *stalest = watch->causes;
    for (struct ww_known_cause *known = stalest; known < watch->causes + WW_WATCH_CAUSES; known++) {
        if (known->number && known->cause == cause)
            return known;
        stalest = known->seen_at < stalest->seen_at ? known : stalest;
    }
    free(stalest->recording);
    *stalest = (struct ww_known_cause){.cause = cause, .number = ++watch->counts.causes};
    return stalest;
}

/* Returns whether it saved. */
static bool keep_evidence(struct ww_watch *watch, struct ww_known_cause *known,
                          const struct ww_stall_row *lead)
{
    const struct ww_wait *stall = &lead->worst.group.longest;
    const struct ww_timeline *timeline = &watch->check.explainer.timeline;
    int64_t ns = ww_group_headline(&lead->worst.group);
    if (known->recording && access(known->recording, F_OK) != 0) {
        free(known->recording);
        known->recording = NULL;
    }
    if (known->recording && ns / MUCH_WORSE < known->saved_ns)
        return false;
    const char *path =
        ww_watch_save(watch, lead->endpoint ? ww_say_service(timeline, lead->endpoint).text
                                            : ww_say_thread(timeline, stall->thread).text);
    if (!path)
        return false;
    free(known->recording);
    known->recording = strdup(path);
    known->saved_ns = ns;
    return true;
}

static void write_text(struct ww_job *job, const struct ww_watch_incident *incident,
                       const struct ww_known_cause *known, bool saved)
{
    const struct ww_stall_group *group = &incident->lead.worst.group;
    time_t began = wall_time(group->longest.start).tv_sec;
    char clock[32];
    strftime(clock, sizeof clock, "%b %e %T", localtime_r(&began, &(struct tm){0}));
    ww_out_printf(job->out, "%s %9s  %s%s%s  ", clock,
                  ww_say_duration(ww_group_headline(group)).text, ww_job_color(job, "\033[1m"),
                  incident->victims.text, ww_job_color(job, "\033[0m"));
    if (incident->budget)
        ww_out_printf(job->out, "broke %s; ", ww_say_name(incident->budget).text);
    ww_out_printf(job->out, "%s%s", group->adds_up ? "in all: " : "", incident->lead.sentence);
    if (known->stalls > 1)
        ww_out_printf(job->out, "; %s so far", ww_say_count(known->stalls).text);
    if (saved) {
        ww_out_printf(job->out, "\n%27ssaved ", "");
        ww_out_name(job->out, known->recording);
    }
    ww_out_char(job->out, '\n');
}

static void write_row(struct ww_watch *watch, const struct ww_watch_incident *incident,
                      const struct ww_known_cause *known, bool saved)
{
    struct ww_table *table = &watch->job->table;
    struct timespec began = wall_time(incident->lead.worst.group.longest.start);
    char time[48];
    size_t used = strftime(time, sizeof time, "%FT%T", gmtime_r(&began.tv_sec, &(struct tm){0}));
    snprintf(time + used, sizeof time - used, ".%03dZ", (int)(began.tv_nsec / 1000000));
    struct ww_value cells[WW_WATCH_MOST_COLUMNS];
    const struct ww_value own[WW_LENGTH(own_columns)] = {
        ww_string(known->recording),       ww_boolean(saved),         ww_string(time),
        ww_string(incident->victims.text), ww_integer(known->stalls), ww_string(incident->budget)};
    ww_stall_cells(&watch->check.explainer, &incident->lead, cells);
    /* `request` is a number in the present recording, and means another in an earlier one. */
    for (size_t i = 0; !saved && i < WW_STALL_CELLS; i++)
        if (strcmp(ww_stall_columns[i].key, "request") == 0)
            cells[i] = ww_null();
    memcpy(cells + WW_STALL_CELLS, own, sizeof own);
    if (table->callback) {
        ww_table_row(table, cells);
        return;
    }
    ww_json_object(table->out, table->columns, table->column_count, cells);
    ww_out_char(table->out, '\n');
}

/* A log on a full disk, or a stream that has no room, costs its lines only. */
static struct ww_error *flush(struct ww_watch *watch)
{
    struct ww_job *job = watch->job;
    struct ww_error *error = job->table.stopped ? ww_error_stopped() : ww_out_flush(job->out);
    if (error && ww_error_code(error) == WW_ERROR_STOPPED)
        return error;
    if (job->out->failure == EAGAIN) {
        ww_error_destroy(error);
        error = ww_error_new(WW_ERROR_SYSTEM, "the output is not being read, so lines are dropped");
    }
    bool was_failing = watch->output_fails;
    watch->output_fails = error;
    watch->counts.untold += watch->output_fails;
    job->out->failure = 0;
    if (was_failing)
        ww_error_destroy(error);
    else
        ww_watch_survive(watch, error);
    return NULL;
}

struct ww_error *ww_watch_tell(struct ww_watch *watch, struct ww_watch_incident *incident)
{
    struct ww_stall_row *lead = &incident->lead;
    struct ww_wait *stall = &lead->worst.group.longest;
    struct ww_known_cause *known = find_cause(watch, lead->cause);
    if (lead->worst.group.adds_up && known->stalls && !incident->stalls)
        return NULL;
    int64_t start = lead->endpoint ? stall->start
                                   : ww_trigger_true_start(&watch->trigger,
                                                           &watch->check.explainer.timeline, stall);
    lead->worst.total_ns += stall->start - start;
    stall->start = start;
    lead->incident = (uint32_t)known->number;
    known->stalls = WW_MAX(known->stalls + incident->stalls, 1);
    known->seen_at = ww_capture_now();
    bool saved = keep_evidence(watch, known, lead);
    if (watch->writes_rows)
        write_row(watch, incident, known, saved);
    else
        write_text(watch->job, incident, known, saved);
    return flush(watch);
}

/* The same in every review, as the numbers of stacks and names are not. */
static uint64_t site_key(struct ww_explainer *explainer, const struct ww_wait *wait)
{
    const struct ww_timeline *timeline = &explainer->timeline;
    const struct ww_wait_site *site = &ww_wait_detail(timeline, wait)->site;
    const ww_name names[] = {ww_code_at(&explainer->waits, wait->detail),
                             ww_site_call(&timeline->tables->stacks, site)};
    uint64_t key = ww_pool_key(timeline, wait->thread);
    for (size_t i = 0; !wait->call && i < WW_LENGTH(names); i++) {
        const char *text = ww_timeline_text(timeline, names[i]);
        key = ww_hash_add(key, ww_hash_text(text));
    }
    return key;
}

struct ww_error *ww_watch_tell_unclassed(struct ww_watch *watch, const struct ww_wait *wait)
{
    struct ww_explainer *explainer = &watch->check.explainer;
    struct ww_map *shown = &watch->unclassed_sites;
    uint64_t key = site_key(explainer, wait);
    if (shown->count == WW_WATCH_CAUSES || ww_map_get(shown, key))
        return NULL;
    struct ww_worst_stall alone = {.group.longest = *wait, .period = WW_NONE};
    struct ww_finding finding;
    WW_TRY(ww_explain_wait(explainer, wait, &finding));
    WW_TRY(ww_map_put(shown, key, 1) ? NULL : ww_error_no_memory());
    ww_watch_note(watch, "unclassed, and may be idleness: %s  %s  %s",
                  ww_say_duration(ww_wait_length(wait)).text,
                  ww_say_thread(&explainer->timeline, wait->thread).text,
                  ww_say_finding(&explainer->account, &finding, &alone).text);
    if (shown->count == WW_WATCH_CAUSES)
        ww_watch_note(watch, "no further unclassed waits will be shown");
    return NULL;
}
