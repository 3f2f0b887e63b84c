/* The starved threads. They come last, where a terminal leaves them in sight. */
#include "base/text.h"
#include "report/dump/dump.h"

enum { STARVED_SHOWN = 10 };

struct starved {
    const struct ww_dump_process *process;
    const struct ww_dump_thread *thread;
};

static int by_wait(const void *left, const void *right)
{
    const struct ww_dump_thread *a = ((const struct starved *)left)->thread;
    const struct ww_dump_thread *b = ((const struct starved *)right)->thread;
    int order = WW_COMPARE(b->counters[WW_WAIT_NS], a->counters[WW_WAIT_NS]);
    return order ? order : WW_COMPARE(a, b);
}

static void write_starved(struct ww_out *out, const struct starved *starved, size_t count)
{
    if (count)
        ww_out_printf(out, "\n%zu %s waited for a CPU longer than %s ran%s:\n", count,
                      count == 1 ? "thread" : "threads", count == 1 ? "it" : "they",
                      count > STARVED_SHOWN ? ". The longest waits" : "");
    for (size_t i = 0; i < WW_MIN(count, STARVED_SHOWN); i++) {
        const int64_t *counters = starved[i].thread->counters;
        ww_out_printf(out, "  * waited %9s, ran %9s: ", ww_say_duration(counters[WW_WAIT_NS]).text,
                      ww_say_duration(counters[WW_RUN_NS]).text);
        ww_dump_say_thread(out, starved[i].thread);
        ww_dump_say_process(out, starved[i].process);
        ww_out_char(out, '\n');
    }
}

struct ww_error *ww_dump_write_starved(const struct ww_dump_view *view)
{
    WW_VEC(struct starved) starved = {0};
    bool ok = true;
    for (size_t number = 0; number < view->dump->processes.count; number++) {
        const struct ww_dump_process *process = &view->dump->processes.items[number];
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct ww_dump_thread *thread =
                &view->dump->threads.items[process->first_thread + i];
            if (ww_is_starved(&view->links[process->first_thread + i]) &&
                ww_dump_is_chosen(view->job, process, thread))
                ok &= WW_VEC_PUSH(&starved, (struct starved){process, thread});
        }
    }
    WW_VEC_SORT(&starved, by_wait);
    write_starved(view->job->out, starved.items, starved.count);
    free(starved.items);
    return ok ? NULL : ww_error_no_memory();
}
