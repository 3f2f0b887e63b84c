/* Looks at the goroutines of each Go process now and then, and writes their long waits. */
#include "live/bpf/probes_parts.h"
#include "live/proc/proc.h"
#include "live/runtime/go/goroutines.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

/* Looks come this often, unless they would take more than one part in CPU_SHARE of a CPU. */
enum { PERIOD_NS = 20000000, FREE_DEBT_NS = 1000000000, CPU_SHARE = 50, MOST_FAILURES = 8 };

struct writer {
    struct ww_probes *probes;
    int32_t local_pid, pid; /* the second is the kernel's, and 0 until it is needed */
    int64_t time;
    unsigned flags;
    const struct ww_goroutines *all;
};

/* Returns its id. 0 if it has none of the application's code and is no lock's. */
static uint32_t define_stack(struct ww_unwinder *unwinder, const struct ww_go_stack *stack,
                             bool is_wanted)
{
    struct ww_frame frames[WW_GO_DEEPEST * WW_GO_MOST_INLINED];
    size_t depth = 0;
    for (size_t i = 0; stack && i < stack->depth; i++)
        for (size_t level = 0; level < stack->places[i]->count; level++) {
            frames[depth] = stack->places[i]->frames[level];
            is_wanted |= !(frames[depth++].flags & WW_FRAME_LIBRARY);
        }
    return is_wanted ? ww_use(unwinder->dictionary, ww_define_frames(unwinder, frames, depth)) : 0;
}

static void write_wait(void *context, const struct ww_goroutine *goroutine)
{
    struct writer *writer = context;
    struct ww_probes *probes = writer->probes;
    uint32_t stack =
        define_stack(&probes->unwinder, goroutine->stack, ww_go_is_lock(goroutine->reason));
    if (!stack)
        return;
    if (!writer->pid)
        writer->pid = probes->capture->renumbered ? ww_probes_kernel_pid(probes, writer->local_pid)
                                                  : writer->local_pid;
    uint32_t holders_stack = define_stack(&probes->unwinder, goroutine->holders_stack, true);
    if (!writer->time)
        return;
    unsigned flags = writer->flags | (goroutine->began_earlier ? WW_GO_BEGAN_EARLIER : 0) |
                     (writer->all->failures ? WW_GO_BROKEN_OFF : 0);
    ww_output_event(&probes->output, WW_OUT_GOROUTINE,
                    &(struct ww_origin){(uint64_t)writer->time, writer->pid, writer->pid, 0, 0},
                    WW_VALUES({writer->pid}, {(uint32_t)goroutine->id}, {goroutine->since},
                              {goroutine->reason | flags}, {stack}, {(uint32_t)goroutine->holder},
                              {holders_stack}));
}

/* Steps `*slot`, which starts at 0, through the Go processes. NULL after the last. */
static struct ww_goroutines *next_process(const struct ww_probes *probes, size_t *slot)
{
    const struct ww_map *by_pid = &probes->unwinder.runtimes.by_pid;
    while (*slot < by_pid->capacity) {
        const struct ww_attached_runtime *attached =
            (const void *)(uintptr_t)by_pid->slots[(*slot)++].value;
        struct ww_goroutines *all =
            attached && attached->runtime == &ww_runtime_go ? attached->state : NULL;
        if (all && all->failures < MOST_FAILURES)
            return all;
    }
    return NULL;
}

/* The timer makes the capture ready, and so brings the next drain. */
static void set_timer(struct ww_probes *probes, int64_t pause_ns)
{
    if (!probes->look_timer && pause_ns) {
        probes->look_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
        epoll_ctl(probes->capture->ready, EPOLL_CTL_ADD, probes->look_timer,
                  &(struct epoll_event){.events = EPOLLIN});
    }
    struct itimerspec when = {.it_value = {pause_ns / 1000000000, pause_ns % 1000000000}};
    if (probes->look_timer > 0)
        timerfd_settime(probes->look_timer, 0, &when, NULL);
}

void ww_look_at_go_processes(struct ww_probes *probes)
{
    int64_t now = ww_capture_now();
    bool is_idle = !probes->next_look_at && !next_process(probes, &(size_t){0});
    if (is_idle || now < probes->next_look_at)
        return;
    int64_t cpu_before = ww_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool has_any = false;
    struct ww_goroutines *all;
    for (size_t slot = 0; probes->loader.control->enabled && (all = next_process(probes, &slot));) {
        struct writer writer = {probes, all->program.target->pid, .time = ww_capture_now(),
                                .all = all};
        ww_look_at_goroutines(all, writer.time, write_wait, &writer);
        if (all->failures == MOST_FAILURES && !all->looks &&
            ww_proc_living_process(writer.local_pid))
            ww_warn(&probes->unwinder.runtimes.notes,
                    "Go has only native frames: its goroutines were not found");
        probes->output.dropped[WW_DROP_GOROUTINE] += all->unseen - all->unseen_counted;
        all->unseen_counted = all->unseen;
        has_any = true;
    }
    /* A costly look, such as the first, is paid off over several pauses. */
    probes->look_debt_ns += (ww_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * CPU_SHARE;
    int64_t pause_ns = WW_MAX(PERIOD_NS, (probes->look_debt_ns - FREE_DEBT_NS) / 4);
    probes->look_debt_ns = WW_MAX(probes->look_debt_ns - pause_ns, 0);
    probes->next_look_at = has_any ? ww_capture_now() + pause_ns : 0;
    set_timer(probes, has_any ? pause_ns : 0);
}

void ww_list_goroutine_waits(struct ww_probes *probes, int64_t time)
{
    const struct ww_goroutines *all;
    for (size_t slot = 0; (all = next_process(probes, &slot));) {
        int32_t pid = all->program.target->pid;
        struct writer writer = {
            probes, pid, 0, time, ww_proc_living_process(pid) ? WW_GO_IS_OPEN : WW_GO_BROKEN_OFF,
            all};
        for (size_t i = 0; i < all->list.count; i++)
            if (all->list.items[i].reason)
                write_wait(&writer, &all->list.items[i]);
    }
}
