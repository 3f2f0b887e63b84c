/* The least that a report of `perf sched` must do, to be timed beside the real one: walk the file,
 * merge the CPUs, keep each thread's state, and sum or print.
 *
 *   live_floor latency|summary|map|timehist TRACE SWITCH_ID WAKING_ID
 *
 * It checks and repairs nothing, and trusts the layout of `perf sched record` on a 64-bit machine.
 * The ids are the tracepoints'. The last line has the number of switches. */
#include "base/histogram.h"
#include "base/vec.h"
#include "write/out.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_CPUS = 1024, MOST_THREADS = 1 << 12, SAMPLE = 9, FINISHED_ROUND = 68 };
enum { STRIDE = 256 << 10, PAGE = 4096 };
enum report { LATENCY, SUMMARY, MAP, TIMEHIST };

struct __attribute__((packed)) sample {
    uint32_t kind;
    uint16_t misc, size;
    uint64_t id, ip;
    uint32_t pid, actor;
    int64_t time;
    uint32_t cpu, reserved;
    uint64_t period;
    uint32_t raw_size;
    uint16_t tracepoint, flags;
    int32_t common_pid;
    char name[16];
    int32_t tid, priority; /* that leaves, or is woken */
    uint64_t state;
    char next_name[16];
    int32_t next_tid;
};

struct event {
    int64_t time;
    int32_t tid, next_tid; /* the latter is -1 for a wake-up */
    bool sleeps;
};

static struct lane {
    WW_VEC(struct event) events;
    size_t taken;
    int64_t since;
    int32_t tid;
    struct thread *last_runner;
} lanes[MOST_CPUS];
static unsigned cpus;

static struct thread {
    int64_t left_at, queued_at, delay, waited, ran;
    int64_t queued, idle_after, switches, on_any_cpu;
    uint16_t leader, running; /* its process, and how many threads of its own process run */
    struct ww_histogram delays;
    char name[16];
} threads[MOST_THREADS];

static struct ww_out out;
static enum report report;
static uint64_t switches;
static int64_t busy_cpus, any_ran;

/* Right-aligned, with a point before the last `decimals` digits. */
static char *put_number(char *at, size_t width, uint64_t value, size_t decimals)
{
    memset(at, ' ', width);
    char *digit = at + width;
    for (size_t count = 0; digit - at > 2 && (value || count <= decimals); value /= 10) {
        *--digit = (char)('0' + value % 10);
        if (++count == decimals)
            *--digit = '.';
    }
    return at + width;
}

static void write_line(const struct event *event, unsigned cpu, const struct thread *left,
                       int64_t ran)
{
    char *at = put_number(ww_out_room(&out, 128 + 6 * cpus), 15, event->time / 1000, 6);
    for (unsigned i = 0; report == MAP && i < cpus; i++)
        at = put_number(at, 5, lanes[i].tid % 100, 0);
    if (report == TIMEHIST) {
        at = put_number(at, 7, cpu, 0);
        at = (char *)memcpy(at, left->name, sizeof left->name) + sizeof left->name;
        at = put_number(at, 16, event->tid, 0);
        at = put_number(at, 11, left->waited / 1000, 3);
        at = put_number(at, 11, left->delay / 1000, 3);
        at = put_number(at, 11, ran / 1000, 3);
    }
    *at++ = '\n';
    ww_out_advance(&out, at);
}

/* The summary's other columns: wanted, idle, switches, and for the concurrency and "all idle" the
 * time in which any thread of a process ran, and any at all. */
static void sum_up(const struct event *event, struct lane *lane, struct thread *left,
                   struct thread *next, int64_t ran)
{
    if (event->tid) {
        lane->last_runner = left;
        threads[left->leader].on_any_cpu += --threads[left->leader].running ? 0 : event->time;
        any_ran += --busy_cpus ? 0 : event->time;
    } else if (lane->last_runner) {
        lane->last_runner->idle_after += ran;
    }
    if (event->next_tid) {
        next->queued += next->delay;
        next->switches++;
        threads[next->leader].on_any_cpu -= threads[next->leader].running++ ? 0 : event->time;
        any_ran -= busy_cpus++ ? 0 : event->time;
    }
}

static void apply(const struct event *event, unsigned cpu)
{
    struct thread *thread = &threads[event->tid % MOST_THREADS];
    if (event->next_tid < 0) {
        thread->queued_at = thread->queued_at ? thread->queued_at : event->time;
        return;
    }
    struct thread *next = &threads[event->next_tid % MOST_THREADS];
    int64_t ran = event->time - lanes[cpu].since;
    lanes[cpu].since = thread->left_at = event->time;
    lanes[cpu].tid = event->next_tid;
    thread->ran += ran;
    thread->queued_at = event->sleeps ? 0 : event->time;
    next->delay = next->queued_at ? WW_MAX(event->time - next->queued_at, 0) : 0;
    next->waited = event->time - next->left_at;
    switches++;
    if (report == LATENCY)
        ww_histogram_add(&next->delays, next->delay);
    else if (report == SUMMARY)
        sum_up(event, &lanes[cpu], thread, next, ran);
    else
        write_line(event, cpu, thread, ran);
}

static void merge_until(int64_t until)
{
    for (;;) {
        const struct event *first = NULL;
        unsigned cpu = 0;
        for (unsigned i = 0; i < cpus; i++) {
            const struct event *event = lanes[i].events.items + lanes[i].taken;
            if (lanes[i].taken < lanes[i].events.count && (!first || event->time < first->time)) {
                first = event;
                cpu = i;
            }
        }
        if (!first || first->time > until)
            break;
        lanes[cpu].taken++;
        apply(first, cpu);
    }
    for (struct lane *lane = lanes; lane < lanes + cpus; lane++) {
        lane->events.count -= lane->taken;
        if (lane->events.items)
            memmove(lane->events.items, lane->events.items + lane->taken,
                    lane->events.count * sizeof(struct event));
        lane->taken = 0;
    }
}

static void add(const struct sample *sample, bool is_switch)
{
    struct event event = {sample->time, sample->tid, is_switch ? sample->next_tid : -1,
                          is_switch && (sample->state & 0xff)};
    if (is_switch)
        memcpy(threads[sample->tid % MOST_THREADS].name, sample->name, sizeof sample->name);
    if (is_switch && report == SUMMARY)
        threads[sample->tid % MOST_THREADS].leader = sample->pid % MOST_THREADS;
    cpus = WW_MAX(cpus, sample->cpu + 1);
    if (cpus > MOST_CPUS || !WW_VEC_PUSH(&lanes[sample->cpu].events, event))
        errx(1, "too many CPUs or events");
}

/* Returns the size of the whole records. */
static size_t walk(const char *records, size_t size, long switch_id, long waking_id)
{
    static int64_t latest, promised;
    size_t at = 0;
    for (const struct sample *sample; size - at >= 8; at += sample->size) {
        sample = (const void *)(records + at);
        if (sample->size > size - at)
            break;
        if (sample->kind == FINISHED_ROUND) {
            merge_until(promised);
            promised = latest;
        } else if (sample->kind == SAMPLE &&
                   (sample->tracepoint == switch_id || sample->tracepoint == waking_id)) {
            add(sample, sample->tracepoint == switch_id);
            latest = WW_MAX(latest, sample->time);
        }
    }
    return at;
}

int main(int count, char **arguments)
{
    static const char *const names[] = {"latency", "summary", "map", "timehist"};
    if (count != 5)
        errx(2, "usage: live_floor REPORT TRACE SWITCH_ID WAKING_ID");
    while (report < TIMEHIST && strcmp(names[report], arguments[1]) != 0)
        report++;
    long switch_id = strtol(arguments[3], NULL, 0);
    long waking_id = strtol(arguments[4], NULL, 0);
    int fd = open(arguments[2], O_RDONLY);
    uint64_t header[7];
    if (read(fd, header, sizeof header) != sizeof header)
        err(1, "%s", arguments[2]);
    out.stream = stdout;
    for (uint64_t at = header[5], end = at + header[6], used = 1; at < end && used; at += used) {
        static _Alignas(PAGE) char buffer[PAGE + STRIDE];
        size_t size = WW_MIN(end - at, STRIDE);
        if (pread(fd, buffer + at % PAGE, size, (off_t)at) != (ssize_t)size)
            err(1, "%s", arguments[2]);
        used = walk(buffer + at % PAGE, size, switch_id, waking_id);
    }
    merge_until(INT64_MAX);
    for (const struct thread *thread = threads; thread < threads + MOST_THREADS; thread++)
        if (report <= SUMMARY && thread->ran)
            ww_out_printf(&out, "%.16s %f %f\n", thread->name, (double)thread->ran,
                          (double)(thread->delays.max + thread->queued + thread->idle_after +
                                   thread->switches + thread->on_any_cpu + any_ran));
    ww_out_integer(&out, (int64_t)switches);
    ww_out_char(&out, '\n');
    return ww_out_flush(&out) != NULL;
}
