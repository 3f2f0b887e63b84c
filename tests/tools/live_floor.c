/* The least that a report of `perf sched` must do, to be timed beside the real one: walk the file,
 * merge the CPUs, keep each thread's state, and sum or print.
 *
 *   live_floor latency|summary|map|timehist TRACE SWITCH_ID WAKING_ID
 *
 * It checks and repairs nothing, and trusts the layout of `perf sched record` on a 64-bit machine.
 * The ids are the tracepoints'. The last line has the number of switches. */
#include "base/histogram.h"
#include "base/vec.h"
#include "model/stream.h"
#include "write/out.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_CPUS = 1024, MOST_THREADS = 1 << 12, SAMPLE = 9, FINISHED_ROUND = 68 };
enum report { LATENCY, SUMMARY, MAP, TIMEHIST };

struct __attribute__((packed)) sample {
    uint32_t kind;
    uint16_t misc, size;
    uint64_t id, ip, thread;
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
} lanes[MOST_CPUS];
static unsigned cpus;

static struct thread {
    int64_t left_at, queued_at, delay, waited, ran;
    struct ww_histogram delays;
    char name[16];
} threads[MOST_THREADS];

static struct ww_out out;
static enum report report;
static uint64_t switches;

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
    else if (report != SUMMARY)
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
    cpus = WW_MAX(cpus, sample->cpu + 1);
    if (cpus > MOST_CPUS || !WW_VEC_PUSH(&lanes[sample->cpu].events, event))
        errx(1, "too many CPUs or events");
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
    const uint64_t *file =
        mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (file == MAP_FAILED)
        err(1, "%s", arguments[2]);
    out.stream = stdout;
    const char *at = (const char *)file + file[5];
    int64_t latest = 0;
    int64_t promised = 0;
    for (const char *end = at + file[6]; at < end; at += ((const struct sample *)at)->size) {
        const struct sample *sample = (const void *)at;
        ww_prefetch_ahead(at, 4096);
        ww_prefetch_ahead(at, 4096 + 64);
        if (sample->kind == FINISHED_ROUND) {
            merge_until(promised);
            promised = latest;
        } else if (sample->kind == SAMPLE &&
                   (sample->tracepoint == switch_id || sample->tracepoint == waking_id)) {
            add(sample, sample->tracepoint == switch_id);
            latest = WW_MAX(latest, sample->time);
        }
    }
    merge_until(INT64_MAX);
    for (const struct thread *thread = threads; thread < threads + MOST_THREADS; thread++)
        if (report <= SUMMARY && thread->ran)
            ww_out_printf(&out, "%.16s %f %f\n", thread->name, (double)thread->ran,
                          (double)thread->delays.max);
    ww_out_integer(&out, (int64_t)switches);
    ww_out_char(&out, '\n');
    return ww_out_flush(&out) != NULL;
}
