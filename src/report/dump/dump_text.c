/* A dump in the layout of ART. Users keep these files, so ww_dump_parse must go on reading them. */
#include "base/text.h"
#include "report/dump/dump.h"

#include <inttypes.h>

enum index { IN_LINE, IN_WORD };

/* Escapes what a terminal would act on and what the parser would take amiss, reversibly. */
static void write_text(struct ww_out *out, const char *text, enum index index)
{
    while (text && *text) {
        uint32_t character = ww_text_next(&text);
        if (ww_text_is_control(character) ||
            (character == '\\' && (*text == 'x' || *text == 'u')) ||
            (index == IN_WORD && (character == ' ' || character == '"'))) {
            ww_out_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        } else {
            char *to = ww_out_room(out, WW_TEXT_GROWTH);
            ww_out_advance(out, to + ww_text_encode(to, character));
        }
    }
}

static void write_word(struct ww_out *out, const char *key, const char *text)
{
    ww_out_text(out, text ? key : "");
    write_text(out, text, IN_WORD);
}

static void write_figure(struct ww_out *out, const char *key, int64_t value)
{
    ww_out_text(out, key);
    if (value == WW_NONE)
        ww_out_char(out, '-');
    else
        ww_out_integer(out, value);
}

static void write_if_known(struct ww_out *out, const char *key, int64_t value)
{
    if (value != WW_NONE)
        write_figure(out, key, value);
}

static void write_header(struct ww_out *out, const struct ww_dump_thread *thread)
{
    ww_out_text(out, "\n\"");
    write_text(out, thread->name, IN_LINE);
    ww_out_text(out, thread->daemon ? "\" daemon" : "\"");
    write_if_known(out, " prio=", thread->vm_priority);
    write_if_known(out, " tid=", thread->vm_tid);
    write_word(out, " ", thread->vm_state);
    if (thread->vm_tid != WW_NONE || thread->vm_priority != WW_NONE)
        ww_out_text(out, thread->vm_tid == WW_NONE ? " (not attached)\n  |" : "\n  |");
    write_figure(out, " sysTid=", thread->tid);
    if (thread->nice != WW_NO_NICE)
        ww_out_printf(out, " nice=%" PRId64, thread->nice);
    if (thread->policy != WW_NONE) {
        write_figure(out, " sched=", thread->policy);
        write_figure(out, "/", thread->priority);
    }
    write_word(out, " cgrp=", thread->cgroup);
    ww_out_char(out, '\n');
}

static void write_figures(struct ww_out *out, const struct ww_dump_thread *thread)
{
    bool any = *thread->state || thread->core != WW_NONE;
    for (size_t i = 0; i < WW_COUNTER_COUNT; i++)
        any |= thread->counters[i] != WW_NONE;
    if (any) {
        ww_out_printf(out, "  | state=%s", *thread->state ? thread->state : "-");
        write_figure(out, " schedstat=( ", thread->counters[WW_RUN_NS]);
        write_figure(out, " ", thread->counters[WW_WAIT_NS]);
        write_figure(out, " ", thread->counters[WW_TIMESLICES]);
        write_figure(out, " ) utm=", thread->counters[WW_USER_TICKS]);
        write_figure(out, " stm=", thread->counters[WW_SYSTEM_TICKS]);
        write_figure(out, " core=", thread->core);
        write_figure(out, " HZ=", thread->hz);
        ww_out_char(out, '\n');
    }
    if (thread->affinity || thread->wait_channel || thread->start_ticks != WW_NONE) {
        ww_out_text(out, "  |");
        write_word(out, " policy=", ww_policy_name(thread->policy));
        write_word(out, " affinity=", thread->affinity);
        write_word(out, " wchan=", thread->wait_channel);
        write_if_known(out, " startTicks=", thread->start_ticks);
        ww_out_char(out, '\n');
    }
}

static void write_wait(struct ww_out *out, const struct ww_dump_thread *thread)
{
    if (!thread->call && !thread->object)
        return;
    ww_out_text(out, "  |");
    write_word(out, " call=", thread->call);
    write_word(out, " object=", thread->object);
    write_word(out, " waitsFor=", thread->waits_for);
    write_if_known(out, " heldBy=", thread->holder_tid);
    write_word(out, " holder=", thread->holder_name);
    ww_out_char(out, '\n');
}

static void write_thread(const struct ww_dump_view *view, const struct ww_lock_link *link)
{
    struct ww_job *job = view->job;
    struct ww_out *out = job->out;
    const struct ww_dump_thread *thread = link->thread;
    write_header(out, thread);
    write_figures(out, thread);
    write_wait(out, thread);
    if (ww_is_starved(link))
        ww_out_printf(out, "  ! %sstarved%s: waited %s for a CPU and ran %s\n",
                      ww_job_color(job, "\033[33m"), ww_job_color(job, "\033[0m"),
                      ww_say_duration(thread->counters[WW_WAIT_NS]).text,
                      ww_say_duration(thread->counters[WW_RUN_NS]).text);
    if (link->deadlock)
        ww_out_printf(out, "  ! %sin deadlock %zu%s\n", ww_job_color(job, "\033[31m"),
                      link->deadlock, ww_job_color(job, "\033[0m"));
    for (size_t i = 0; i < thread->line_count; i++) {
        const struct ww_dump_line *line = &view->dump->lines.items[thread->first_line + i];
        ww_out_printf(out, "  %s", ww_dump_line_starts[line->kind]);
        write_text(out, line->text, IN_LINE);
        if (line->kind == WW_LINE_ENTERING || line->kind == WW_LINE_PARKED)
            write_if_known(out, " held by thread ", thread->holder_vm_tid);
        ww_out_char(out, '\n');
    }
}

static struct ww_words say_pid(const struct ww_dump_process *process)
{
    struct ww_words words = {"[unknown]"};
    if (process->pid != WW_NONE)
        snprintf(words.text, sizeof words.text, "%" PRId64, process->pid);
    return words;
}

static void begin_process(struct ww_out *out, const struct ww_dump_process *process)
{
    ww_out_printf(out, "----- pid %s at ", say_pid(process).text);
    ww_out_name(out, process->time ? process->time : "[unknown]");
    ww_out_text(out, " -----\nDumped by: whywait");
    write_word(out, " boot=", process->boot_id);
    write_if_known(out, " startTicks=", process->start_ticks);
    write_if_known(out, " monotonicNs=", process->monotonic_ns);
    if (process->name) {
        ww_out_text(out, "\nCmd line: ");
        size_t size = strlen(process->name);
        write_text(out, process->name,
                   *process->name == ' ' || process->name[size - 1] == ' ' ? IN_WORD : IN_LINE);
    }
    ww_out_char(out, '\n');
}

void ww_dump_write_text(const struct ww_dump_view *view)
{
    struct ww_out *out = view->job->out;
    const char *section = NULL;
    bool any = false;
    for (size_t number = 0; number < view->dump->processes.count; number++) {
        const struct ww_dump_process *process = &view->dump->processes.items[number];
        bool begun = false;
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct ww_lock_link *link = &view->links[process->first_thread + i];
            if (!ww_dump_is_chosen(view->job, process, link->thread))
                continue;
            ww_out_text(out, any && !begun ? "\n" : "");
            if (section != process->section) {
                section = process->section;
                ww_out_text(out, "------ ");
                ww_out_name(out, section ? section : "");
                ww_out_text(out, " ------\n\n");
            }
            if (!begun)
                begin_process(out, process);
            any = begun = true;
            write_thread(view, link);
        }
        if (begun)
            ww_out_printf(out, "\n----- end %s -----\n", say_pid(process).text);
    }
}
