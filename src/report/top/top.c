/* top: running threads, by how long they wait for a CPU. */
#include "report/top/top.h"

#include "live/proc/signals.h"

#include <math.h>
#include <poll.h>
#include <unistd.h>

static const struct ww_column columns[] = {
    {"round", NULL, WW_PLAIN},
    {"pid", "pid", WW_PLAIN},
    {"tid", "tid", WW_PLAIN},
    {"name", "name", WW_PLAIN},
    {"state", "state", WW_PLAIN},
    {"run_percent", "run %", WW_PLAIN},
    {"wait_percent", "wait %", WW_PLAIN},
    {"switches_per_second", "switches/s", WW_PLAIN},
    {"core", "core", WW_PLAIN},
    {"throttled_percent", "throttled %", WW_PLAIN},
    {"throttled_ns", NULL, WW_PLAIN},
    {"cgroup", NULL, WW_PLAIN},
    {"run_ns", NULL, WW_PLAIN},
    {"wait_ns", NULL, WW_PLAIN},
    {"timeslices", NULL, WW_PLAIN},
    {"interval_ns", NULL, WW_PLAIN},
    {"stall_ns", NULL, WW_PLAIN},
    {"stall", NULL, WW_PLAIN},
};

double ww_top_percent(const struct ww_top *top, int64_t ns)
{
    return ns < 0 ? -1 : WW_MIN((double)ns * 100 / (double)top->sampler.interval_ns, 100);
}

double ww_top_throttled_percent(const struct ww_sampled_thread *thread)
{
    const struct ww_sampled_group *group = thread->limiter;
    return group ? (double)group->throttled_periods * 100 / (double)WW_MAX(group->periods, 1) : -1;
}

static int by_key(const void *left, const void *right)
{
    const struct ww_top_row *a = left;
    const struct ww_top_row *b = right;
    if (a->key != b->key)
        return WW_COMPARE(b->key, a->key);
    return a->thread->run_ns != b->thread->run_ns ? WW_COMPARE(b->thread->run_ns, a->thread->run_ns)
                                                  : WW_COMPARE(a->thread, b->thread);
}

static int by_name(const void *left, const void *right)
{
    int order = strcmp(((const struct ww_top_row *)left)->thread->stat.name,
                       ((const struct ww_top_row *)right)->thread->stat.name);
    return order ? order : by_key(left, right);
}

struct ww_error *ww_top_arrange(struct ww_top *top)
{
    const struct ww_choice *choice = &top->job->choice;
    const struct ww_sampled_threads *threads = &top->sampler.threads;
    long typed_id = strtol(top->filter, NULL, 10);
    top->rows.count = 0;
    for (size_t i = 0, first = 0; top->sampler.interval_ns && i < threads->count; i++) {
        const struct ww_sampled_thread *thread = &threads->items[i];
        first = threads->items[first].pid == thread->pid ? first : i;
        const char *process = threads->items[first].stat.name;
        const int64_t keys[] = {thread->wait_ns, thread->run_ns, thread->timeslices, 0,
                                -thread->tid};
        bool typed = strstr(thread->stat.name, top->filter) || strstr(process, top->filter) ||
                     typed_id == thread->pid || typed_id == thread->tid;
        if (typed && ww_ranges_allow(&choice->cpus, thread->stat.core) &&
            ww_choice_matches(choice, thread->tid, thread->pid, thread->stat.name, process) &&
            ww_choice_has_path(choice, thread->group ? thread->group->path : NULL, NULL) &&
            !WW_VEC_PUSH(&top->rows, (struct ww_top_row){thread, keys[top->order]}))
            return ww_error_no_memory();
    }
    WW_VEC_SORT(&top->rows, top->order == WW_BY_NAME ? by_name : by_key);
    if (top->limit)
        top->rows.count = WW_MIN(top->rows.count, (size_t)top->limit);
    return NULL;
}

static struct ww_value rate_cell(double rate)
{
    return rate < 0 ? ww_null() : ww_real(round(rate * 100) / 100);
}

static void write_row(const struct ww_top *top, const struct ww_sampled_thread *thread)
{
    const struct ww_sampler *sampler = &top->sampler;
    const struct ww_top_stall *stall = NULL;
    for (size_t i = 0; top->trace && !stall && i < top->trace->stalls.count; i++)
        if (top->trace->stalls.items[i].tid == thread->tid)
            stall = &top->trace->stalls.items[i];
    ww_table_row(&top->job->table,
                 (struct ww_value[]){
                     ww_integer((int64_t)sampler->round - 1), ww_integer(thread->pid),
                     ww_integer(thread->tid), ww_string(thread->stat.name),
                     ww_string((char[]){thread->stat.state, 0}),
                     rate_cell(ww_top_percent(top, thread->run_ns)),
                     rate_cell(ww_top_percent(top, thread->wait_ns)),
                     rate_cell((double)thread->timeslices * 1e9 / (double)sampler->interval_ns),
                     ww_optional(thread->stat.core), rate_cell(ww_top_throttled_percent(thread)),
                     ww_optional(thread->limiter ? thread->limiter->throttled_ns : WW_NONE),
                     ww_string(thread->group ? thread->group->path : NULL),
                     ww_optional(thread->run_ns), ww_optional(thread->wait_ns),
                     ww_optional(thread->timeslices), ww_integer(sampler->interval_ns),
                     ww_optional(stall ? stall->ns : WW_NONE),
                     ww_string(stall ? stall->sentence.text : NULL)});
}

static struct ww_error *write_round(const struct ww_top *top)
{
    struct ww_job *job = top->job;
    bool text = ww_job_is_text(job);
    ww_out_text(job->out, text && top->sampler.round > 2 ? "\n" : "");
    ww_table_begin(&job->table, columns, WW_LENGTH(columns));
    for (size_t i = 0; i < top->rows.count; i++)
        write_row(top, top->rows.items[i].thread);
    ww_table_end_text(&job->table);
    for (size_t i = 0; text && top->trace && i < top->trace->map.count; i++)
        ww_out_printf(job->out, "%s%s\n", i ? "" : "\n", top->trace->map.items[i].text);
    for (size_t i = 0; text && top->trace && i < top->trace->stalls.count; i++) {
        const struct ww_top_stall *stall = &top->trace->stalls.items[i];
        ww_out_printf(job->out, "%11s  %-16s %s\n", ww_say_duration(stall->ns).text,
                      stall->name.text, stall->sentence.text);
    }
    return job->table.stopped ? ww_error_stopped() : ww_out_flush(job->out);
}

/* Serves keys, signals and events until `due`. WW_ERROR_STOPPED says that the user has had enough.
 */
static struct ww_error *wait_until(struct ww_top *top, const struct ww_signals *signals,
                                   int64_t due)
{
    for (int64_t left; (left = due - ww_clock_ns(CLOCK_MONOTONIC)) > 0;) {
        struct pollfd sources[] = {{signals->fd, POLLIN, 0},
                                   {top->screen ? STDIN_FILENO : -1, POLLIN, 0},
                                   {top->trace ? top->trace->recent.capture.ready : -1, POLLIN, 0}};
        poll(sources, WW_LENGTH(sources), (int)WW_MIN(left / 1000000 + 1, 60000));
        for (int signal; (signal = ww_signals_next(signals));)
            if (signal != SIGWINCH)
                return ww_error_stopped();
        WW_TRY(sources[2].revents ? ww_recent_poll(&top->trace->recent) : NULL);
        if (!top->screen || !(sources[0].revents | sources[1].revents))
            continue;
        if ((sources[1].revents & ~POLLIN) || !ww_top_screen_take_keys(top))
            return ww_error_stopped();
        ww_top_screen_resize(top);
        WW_TRY(ww_top_arrange(top));
        ww_top_screen_draw(top);
    }
    return NULL;
}

static struct ww_error *watch(struct ww_top *top, const struct ww_signals *signals)
{
    enum { FIRST_SCREEN_NS = 250000000 };
    WW_TRY(ww_sampler_sample(&top->sampler));
    for (int64_t round = 0; !top->count || round < top->count; round++) {
        int64_t interval =
            top->screen && !round ? WW_MIN(top->interval_ns, FIRST_SCREEN_NS) : top->interval_ns;
        WW_TRY(wait_until(top, signals, top->sampler.time + interval));
        WW_TRY(ww_sampler_sample(&top->sampler));
        if (!top->sampler.threads.count) {
            ww_warn(&top->job->warnings, "the process has ended");
            return NULL;
        }
        WW_TRY(top->trace ? ww_top_trace_analyse(top) : NULL);
        WW_TRY(ww_top_arrange(top));
        if (top->screen)
            ww_top_screen_draw(top);
        else
            WW_TRY(write_round(top));
    }
    return NULL;
}

/* Signals come as events, so that the terminal is restored and JSON is closed. */
static struct ww_error *watch_with_signals(struct ww_top *top, bool on_screen)
{
    struct ww_signals signals;
    WW_TRY(ww_signals_open(&signals, (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, 0}));
    struct ww_error *error = on_screen ? ww_top_screen_open(top) : NULL;
    error = error ? error : watch(top, &signals);
    ww_top_screen_close(top);
    ww_signals_close(&signals);
    return error;
}

static struct ww_error *report(struct ww_top *top, struct ww_proc_ids *pids)
{
    struct ww_job *job = top->job;
    bool on_screen =
        (job->style & WW_STYLE_TERMINAL) && !ww_job_option(job, "format") && isatty(STDIN_FILENO);
    unsigned order = WW_BY_WAIT;
    top->count = !on_screen;
    WW_TRY(ww_job_duration(job, "interval", &top->interval_ns));
    WW_TRY(ww_job_integer(job, "count", 0, INT32_MAX, &top->count));
    WW_TRY(ww_job_integer(job, "limit", 0, INT32_MAX, &top->limit));
    WW_TRY(ww_job_words(job, "sort", "wait,run,switches,name,tid", &order, &(size_t){1}));
    top->order = (enum ww_top_order)order;
    WW_TRY(ww_proc_open(&top->sampler.proc));
    WW_TRY(ww_proc_resolve(top->sampler.proc, &job->choice.pids, pids));
    top->sampler.pids = pids->count ? pids : NULL;
    job->choice.pids.list.count = 0; /* one may have been the id of a thread */
    WW_TRY(ww_job_option(job, "trace") ? ww_top_trace_start(top) : NULL);
    return watch_with_signals(top, on_screen);
}

static struct ww_error *run(struct ww_job *job)
{
    struct ww_proc_ids pids = {0};
    struct ww_top top = {.job = job,
                         .sampler = {.proc = -1, .cgroup_root = "/sys/fs/cgroup"},
                         .interval_ns = 1000000000,
                         .map_width = 72};
    struct ww_error *error = report(&top, &pids);
    ww_top_trace_destroy(top.trace);
    ww_sampler_deinit(&top.sampler);
    if (top.sampler.proc >= 0)
        close(top.sampler.proc);
    free(top.rows.items);
    free(pids.items);
    return error;
}

const struct ww_report ww_report_top = {
    .info = {"top", "", "running threads, by how long they wait for a CPU",
             "whywait top -p 1234\nwhywait top --trace\nwhywait top --format csv --count 10", 0},
    .rank = 120,
    .takes = WW_TAKES_FORMAT | WW_TAKES_OUTPUT | WW_TAKES_CHOICE,
    .options =
        (const struct ww_option[]){
            {"interval", 'd', "TIME", "between rounds (default: 1s)"},
            {"count", 'n', "N", "rounds; 0 for no end (default: 1, or on the screen no end)"},
            {"sort", 's', "KEY", "wait (default), run, switches, name or tid"},
            {"limit", 0, "N", "only the first N threads of each round"},
            {"trace", 0, NULL, "add a CPU map and the worst recent stalls; needs tracing rights"},
            {0}},
    .run = run,
};
