#include "support/script.h"

#include "report/report.h"

#include <inttypes.h>

struct script *script_create(void)
{
    struct script *script = calloc(1, sizeof *script);
    if (!script)
        abort();
    return script;
}

void script_destroy(struct script *script)
{
    free(script->events.items);
    free(script->intervals.items);
    free(script->cpu_intervals.items);
    ww_machine_destroy(script->machine);
    ww_tasks_clear(&script->tasks);
    ww_names_deinit(&script->names);
    free(script);
}

struct ww_event *script_add(struct script *script, enum ww_event_kind kind, int64_t time,
                            uint16_t cpu, int64_t actor)
{
    struct ww_event event = ww_event_at(kind, time, cpu);
    event.tid = actor;
    if (!WW_VEC_PUSH(&script->events, event))
        abort();
    return &script->events.items[script->events.count - 1];
}

struct ww_event *script_switch(struct script *script, int64_t time, uint16_t cpu, int64_t from,
                               enum ww_state state, int64_t to)
{
    struct ww_event *event = script_add(script, WW_EVENT_SWITCH, time, cpu, from);
    event->change.next_tid = to;
    event->change.state = (uint8_t)state;
    event->change.priority = event->change.next_priority = WW_NO_PRIORITY;
    return event;
}

struct ww_event *script_wake(struct script *script, int64_t time, uint16_t cpu, int64_t actor,
                             int64_t tid)
{
    struct ww_event *event = script_add(script, WW_EVENT_WAKE, time, cpu, actor);
    event->wake.tid = tid;
    event->wake.cpu = WW_NO_CPU;
    event->wake.priority = WW_NO_PRIORITY;
    return event;
}

struct ww_event *script_task(struct script *script, enum ww_event_kind kind, int64_t time,
                             uint16_t cpu, int64_t actor, int64_t tid)
{
    struct ww_event *event = script_add(script, kind, time, cpu, actor);
    ww_event_set_task(event, tid, WW_NONE, 0);
    return event;
}

struct ww_event *script_interrupt(struct script *script, enum ww_event_kind kind, int64_t time,
                                  uint16_t cpu, enum ww_interrupt_source source)
{
    struct ww_event *event = script_add(script, kind, time, cpu, WW_NONE);
    event->interrupt = (struct ww_interrupt_id){.number = source, .source = (uint8_t)source};
    return event;
}

enum { CPUS = 3, THREADS = 7 };

static void improvise_switch(struct script *script, uint64_t *seed, int64_t time, uint16_t cpu,
                             int64_t *on)
{
    static const enum ww_state leaves[] = {WW_SLEEPING, WW_SLEEPING, WW_PREEMPTED, WW_PREEMPTED,
                                           WW_BLOCKED,  WW_STOPPED,  WW_SLEEPING,  WW_EXITED};
    int64_t next = (int64_t)roll(seed, THREADS);
    for (size_t i = 0; i < CPUS; i++)
        next = on[i] == next ? 0 : next;
    struct ww_event *event =
        script_switch(script, time, cpu, on[cpu],
                      on[cpu] ? leaves[roll(seed, WW_LENGTH(leaves))] : WW_PREEMPTED, next);
    event->pid = (int32_t)(100 + on[cpu] % 2);
    event->change.next_priority = (int16_t)(next * 10);
    on[cpu] = next;
}

void script_improvise(struct script *script, uint64_t seed, size_t count, unsigned faulty)
{
    int64_t on[CPUS] = {0};
    bool interrupted[CPUS] = {0};
    int64_t time = 1000;
    script->faulty = faulty;
    while (script->events.count < count) {
        uint16_t cpu = (uint16_t)roll(&seed, CPUS);
        uint64_t choice = roll(&seed, 11);
        int64_t other = 1 + (int64_t)roll(&seed, THREADS - 1);
        time += (int64_t)roll(&seed, 8);
        if (choice < 3) {
            script_wake(script, time, cpu, on[cpu], other)->wake.cpu = (uint16_t)roll(&seed, CPUS);
        } else if (choice == 3) {
            struct ww_event *event =
                script_add(script, roll(&seed, 2) ? WW_EVENT_ACTIVITY_BEGIN : WW_EVENT_ACTIVITY_END,
                           time, cpu, on[cpu]);
            event->activity.id = (uint64_t)other;
            event->activity.kind = other % 2 ? WW_ACTIVITY_IO : WW_ACTIVITY_FAULT;
            event->activity.bytes = 512;
        } else if (choice == 10) {
            script_add(script, roll(&seed, 2) ? WW_EVENT_MESSAGE_SEND : WW_EVENT_MESSAGE_RECEIVE,
                       time, cpu, on[cpu])
                ->message.id = (uint64_t)other;
        } else if (choice == 4 || interrupted[cpu]) {
            script_interrupt(script,
                             interrupted[cpu] ? WW_EVENT_INTERRUPT_EXIT : WW_EVENT_INTERRUPT_ENTER,
                             time, cpu, cpu);
            interrupted[cpu] = !interrupted[cpu];
        } else {
            improvise_switch(script, &seed, time, cpu, on);
        }
        if (!faulty || roll(&seed, faulty))
            continue;
        script->events.count--;
        if (choice % 3 == 0)
            script_add(script, WW_EVENT_LOSS, time, cpu, WW_NONE);
        else if (choice % 3 == 1)
            script_task(script, choice == 1 ? WW_EVENT_GONE : WW_EVENT_FORK, time, cpu, on[cpu],
                        other);
    }
}

static void on_interval(void *context, const struct ww_thread_interval *interval)
{
    struct script *script = context;
    const struct ww_waker *waker = interval->waker;
    struct script_interval kept = {interval->start,
                                   interval->end,
                                   waker && waker->thread ? waker->thread->tid : WW_NONE,
                                   interval->thread->index,
                                   interval->cpu,
                                   interval->state,
                                   waker ? waker->kind : WW_WAKER_NONE};
    assert_true(WW_VEC_PUSH(&script->intervals, kept));
}

static void on_cpu_interval(void *context, const struct ww_cpu_interval *interval)
{
    struct script *script = context;
    struct script_cpu_interval kept = {interval->start, interval->end,
                                       interval->thread ? interval->thread->index : 0,
                                       interval->cpu, interval->state};
    assert_true(WW_VEC_PUSH(&script->cpu_intervals, kept));
}

void script_play(struct script *script, size_t batch, struct ww_corrections *corrections)
{
    struct ww_observer observer = {.context = script,
                                   .interval = on_interval,
                                   .wants_details = true,
                                   .cpu_interval = on_cpu_interval};
    ww_machine_destroy(script->machine);
    ww_tasks_clear(&script->tasks);
    script->facts = (struct ww_facts){0};
    script->intervals.count = script->cpu_intervals.count = 0;
    assert_succeeds(ww_machine_create(&script->facts, &script->tasks, NULL, &observer, corrections,
                                      &script->machine));
    for (size_t at = 0, count; at < script->events.count; at += count) {
        count = WW_MIN(batch, script->events.count - at);
        assert_succeeds(ww_machine_feed(script->machine, script->events.items + at, count));
    }
    assert_succeeds(ww_machine_finish(script->machine, WW_NONE));
}

const char *script_story(const struct script *script, const struct ww_thread *thread)
{
    static char story[1024];
    size_t used = 0;
    story[0] = 0;
    for (size_t i = 0; i < script->intervals.count && used < sizeof story; i++) {
        const struct script_interval *interval = &script->intervals.items[i];
        if (interval->thread == thread->index && interval->end > interval->start)
            used += (size_t)snprintf(story + used, sizeof story - used, "%s%s %" PRId64 "-%" PRId64,
                                     used ? ", " : "", ww_state_name(interval->state),
                                     interval->start, interval->end);
    }
    return story;
}

/* A report whose trace is the script, and whose work is that of `wrapped`. */
struct scripted_report {
    struct ww_report report;
    const struct ww_report *wrapped;
    struct script *script;
};

static struct ww_error *read_script(struct ww_source *source)
{
    const struct script *script = (const void *)source->input->data;
    source->facts->advice = "a longer script";
    source->facts->higher_priority_wins = script->higher_priority_wins;
    for (size_t i = 0; i < script->names.texts.count; i++)
        ww_names_add_string(source->names, script->names.texts.items[i]);
    for (size_t i = 0; i < script->events.count; i++) {
        ww_stream_add(source->stream, &script->events.items[i]);
        if (script->buffer_events && (i + 1) % script->buffer_events == 0)
            WW_TRY(ww_stream_flush(source->stream, INT64_MAX));
    }
    return NULL;
}

struct ww_trace *script_trace(struct script *script, const struct ww_trace_options *options)
{
    static const struct ww_reader reader = {"script", NULL, read_script};
    struct ww_trace *trace;
    assert_succeeds(ww_trace_create_with("script", &reader, script, options, &trace));
    return trace;
}

static struct ww_error *run_on_script(struct ww_job *job)
{
    const struct scripted_report *scripted = (const void *)job->report;
    job->trace = script_trace(scripted->script, &job->trace_options);
    return scripted->wrapped->run(job);
}

char *script_report(struct script *script, const char *report, const char *const *options)
{
    struct scripted_report scripted = {*ww_report_named(report), ww_report_named(report), script};
    struct ww_setting settings[16] = {{"format", "csv"}};
    struct ww_job job = {.report = &scripted.report, .settings = settings, .setting_count = 1};
    scripted.report.takes &= ~(unsigned)WW_TAKES_TRACE;
    scripted.report.run = run_on_script;
    for (; options && *options; options += 2)
        settings[job.setting_count++] = (struct ww_setting){options[0], options[1]};
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_succeeds(ww_job_run(&job, stream));
    fclose(stream);
    return text;
}
