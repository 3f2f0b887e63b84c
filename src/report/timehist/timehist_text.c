/* timehist's lines, in the layout of perf sched timehist. */
#include "base/text.h"
#include "explain/role/functions.h"
#include "report/timehist/timehist.h"

#include <inttypes.h>

enum { TASK_WIDTH = 30, LINE_ROOM = 1024 };

size_t ww_timehist_say_task(const struct ww_trace *trace, const struct ww_thread *thread,
                            char text[WW_TASK_ROOM])
{
    const char *name = ww_thread_name(&trace->tables.names, thread);
    size_t columns = ww_text_printable(text, WW_TASK_ROOM / 2, name ? name : "?");
    char *to = text + strlen(text);
    int32_t pid = ww_thread_pid(thread);
    if (thread->index && (pid == WW_NONE || pid == thread->tid))
        columns += (size_t)snprintf(to, WW_TASK_ROOM / 4, "[%" PRId64 "]", thread->tid);
    else if (thread->index)
        columns +=
            (size_t)snprintf(to, WW_TASK_ROOM / 4, "[%" PRId64 "/%" PRId32 "]", thread->tid, pid);
    return columns;
}

WW_COLD char *put_new_task(struct ww_timehist *hist, char *to, const struct ww_thread *thread)
{
    struct ww_timehist_task *task = WW_VEC_AT(&hist->tasks, thread->index);
    size_t columns = ww_timehist_say_task(hist->job->trace, thread, to);
    size_t size = strlen(to);
    for (; columns <= TASK_WIDTH || to[size - 1] != ' '; columns++)
        to[size++] = ' ';
    if (task && size <= sizeof task->text && (thread->name || !thread->index)) {
        *task = (struct ww_timehist_task){.size = (uint8_t)size,
                                          .name = thread->name,
                                          .tid = thread->tid,
                                          .process = thread->process};
        memcpy(task->text, to, size);
    }
    return to + size;
}

WW_HOT char *put_task(struct ww_timehist *hist, char *to, const struct ww_thread *thread)
{
    const struct ww_timehist_task *task =
        thread->index < hist->tasks.count ? &hist->tasks.items[thread->index] : NULL;
    if (WW_UNLIKELY(!task || !task->size || (task->name != thread->name && thread->index) ||
                    task->tid != thread->tid || task->process != thread->process))
        return put_new_task(hist, to, thread);
    return (char *)memcpy(to, task->text, sizeof task->text) + task->size;
}

static void print_strip_title(struct ww_timehist *hist, char fill)
{
    struct ww_out *out = hist->job->out;
    if (!hist->visual)
        return;
    ww_out_char(out, ' ');
    for (unsigned cpu = 0; cpu <= hist->cpus; cpu++)
        ww_out_char(out, (char)(fill ? fill : "0123456789abcdef"[cpu % 16]));
    ww_out_char(out, ' ');
}

void ww_timehist_print_header(struct ww_timehist *hist)
{
    struct ww_out *out = hist->job->out;
    hist->header_printed = true;
    ww_out_text(out, "           time    cpu ");
    print_strip_title(hist, 0);
    ww_out_printf(out, " %-30s %s wait time  sch delay   run time%s%s\n%23s", "task name",
                  hist->priority ? " prio     " : "",
                  hist->before_migration ? "  pre-mig time" : "", hist->state ? "  state" : "", "");
    print_strip_title(hist, ' ');
    ww_out_printf(out, " %-30s %s    (msec)     (msec)     (msec)%s\n--------------- ------ ",
                  "[tid/pid]", hist->priority ? "          " : "",
                  hist->before_migration ? "     (msec)" : "");
    print_strip_title(hist, '-');
    ww_out_printf(out, " ------------------------------ %s ---------  ---------  ---------%s%s\n",
                  hist->priority ? " -------- " : "", hist->before_migration ? "  ---------" : "",
                  hist->state ? "  -----" : "");
}

/* Writes the time, CPU and strip. Returns where the task goes, with LINE_ROOM to spare. */
WW_HOT char *put_opening(struct ww_timehist *hist, int64_t time, unsigned cpu, char mark,
                         bool plain)
{
    if (WW_UNLIKELY(!hist->header_printed))
        ww_timehist_print_header(hist);
    char *to = ww_put_clock(ww_out_room(hist->job->out, LINE_ROOM + hist->cpus), &hist->clock,
                            (uint64_t)time);
    to = ww_put_text(to, " [----] ");
    if (cpu != WW_NO_CPU) {
        memcpy(to - 6, ww_thousandths[cpu % 1000], 4);
        to[-6] = (char)('0' + cpu / 1000);
    }
    if (!plain && hist->visual) {
        memset(to, ' ', hist->cpus + 3);
        if (cpu < hist->cpus)
            to[1 + cpu] = mark;
        to += hist->cpus + 3;
    }
    *to = ' ';
    return to + 1;
}

WW_HOT char *put_ms(char *to, int64_t ns)
{
    to = ns == WW_NONE ? ww_put_text(to, "         -") : ww_put_ms(to, (uint64_t)ns);
    *to = ' ';
    return to + 1;
}

static char *put_priority(char *to, const struct ww_thread *thread, int on_arrival)
{
    char text[16] = "-";
    if (thread->index && on_arrival != thread->priority && on_arrival != WW_NO_PRIORITY)
        snprintf(text, sizeof text, "%d->%d", on_arrival, thread->priority);
    else if (thread->priority != WW_NO_PRIORITY)
        snprintf(text, sizeof text, "%d", thread->priority);
    return to + snprintf(to, 32, " %-8s ", text);
}

static char letter_of(const struct ww_slice *slice)
{
    if (!slice->thread->index)
        return 'I';
    return (char)(slice->letter > ' ' && slice->letter <= '~' ? slice->letter
                                                              : "RRRRSDT?X"[slice->end_state]);
}

WW_COLD void print_frames(const struct ww_timehist *hist, ww_stack stack)
{
    struct ww_job *job = hist->job;
    const char *frames = ww_telling_frames(ww_stack_text(&job->trace->tables.stacks, stack));
    if (frames) {
        ww_out_text(job->out, "   ");
        ww_out_stack(job->out, frames, (size_t)hist->max_stack);
    }
    ww_out_char(job->out, '\n');
}

/* `plain` is a constant that says that no option adds a column. */
WW_HOT void print_line(struct ww_timehist *hist, const struct ww_timehist_line *line, bool plain)
{
    struct ww_job *job = hist->job;
    const struct ww_slice *slice = line->slice;
    char *to = put_task(
        hist, put_opening(hist, line->end, slice->cpu, slice->thread->index ? 's' : 'i', plain),
        line->thread);
    if (!plain && hist->priority)
        to = put_priority(to, line->thread,
                          line->slice->thread == line->thread ? line->slice->start_priority
                                                              : WW_NO_PRIORITY);
    to = put_ms(to, slice->wait);
    to = put_ms(to, slice->thread->index ? slice->delay : 0);
    to = put_ms(to, line->end - line->start);
    if (!plain && hist->before_migration)
        to = put_ms(to, line->before_migration);
    if (!plain && hist->state) {
        to = ww_put_text(to, "     ? ");
        to[-2] = letter_of(slice);
    }
    if (!plain && hist->next && slice->next) {
        to = ww_put_text(to, "  next: ");
        ww_timehist_say_task(job->trace, slice->next, to);
        to = ww_put_text(to + strlen(to), " ");
    }
    bool has_frames = line->stack && hist->max_stack;
    ww_out_advance(job->out, has_frames ? to : ww_put_text(to, "\n"));
    if (has_frames)
        print_frames(hist, line->stack);
}

void ww_timehist_print_line(struct ww_timehist *hist, const struct ww_timehist_line *line)
{
    print_line(hist, line, false);
}

bool ww_timehist_is_plain(const struct ww_timehist *hist)
{
    const struct ww_job *job = hist->job;
    return ww_job_is_text(job) && ww_job_has_all_time(job) &&
           !ww_choice_names_threads(&job->choice) && !hist->priorities.list.count &&
           !(hist->summary || hist->idle || hist->visual || hist->priority ||
             hist->before_migration || hist->state || hist->next);
}

void ww_timehist_print_plain(void *context, const struct ww_slice *slice)
{
    if (slice->complete)
        print_line(context,
                   &(struct ww_timehist_line){slice, slice->thread, slice->start, slice->end,
                                              WW_NONE,
                                              slice->thread->index ? slice->site->stack : 0},
                   true);
}

void ww_timehist_print_note(struct ww_timehist *hist, const struct ww_timehist_note *note)
{
    struct ww_job *job = hist->job;
    char *to = put_opening(hist, ww_trace_now(job->trace), note->cpu,
                           note->kind == WW_NOTE_MIGRATION ? 'm' : ' ', false);
    ww_out_advance(job->out, note->actor ? put_task(hist, to, note->actor) : to);
    if (note->kind == WW_NOTE_LOSS) {
        ww_out_printf(job->out, note->lost ? "lost %" PRIu64 " events\n" : "lost events\n",
                      note->lost);
        return;
    }
    char target[WW_TASK_ROOM];
    ww_timehist_say_task(job->trace, note->target, target);
    if (!note->actor) /* an interrupt's doing, not that of the thread it landed on */
        ww_out_printf(job->out, "%-*s ", TASK_WIDTH, "-");
    ww_out_repeat(job->out, ' ',
                  35 + 10U * hist->priority + 11U * hist->before_migration + 7U * hist->state);
    if (note->kind == WW_NOTE_WAKEUP)
        ww_out_printf(job->out, "awakened: %s\n", target);
    else
        ww_out_printf(job->out, "migrated: %s cpu %u => %u\n", target, note->from, note->to);
}
