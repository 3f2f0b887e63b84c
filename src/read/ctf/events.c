/* perf keeps the kernel's names and values. LTTng has its own: "irq_softirq_entry" for
 * irq:softirq_entry, "tid" for pid, priorities less 100, and bits for a request's letters. */
#include "read/ctf/events.h"

#include "base/text.h"
#include "input/lines.h"

/* What is wanted of an event, after the fields of its kind of tracepoint. */
enum { ACTOR_TID = WW_TRACEPOINT_FIELDS, ACTOR_PID, FLAGS, CPU, PROCESS, SLOTS };
/* The fields of lttng_statedump_process_state, in place of a kind's. */
enum { LISTED_TID, LISTED_PID, LISTED_PARENT, LISTED_NAME, LISTED_TYPE };

struct ww_ctf_class {
    const struct ww_tracepoint_kind *kind; /* or NULL */
    bool lists_thread;
    struct ww_system_call call;
    uint8_t places[SLOTS]; /* each one's place among the values, from 1; 0 if it is missing */
    uint8_t priorities;    /* a bit for each field that is 100 too low */
};

struct value {
    enum ww_ctf_tag tag;
    uint64_t number;
    const char *text;
};

/* The first stands for a missing value. */
struct values {
    struct value at[WW_CTF_MOST_FIELDS + 2];
    size_t count;
};

static void read_values(struct ww_cursor body, struct values *values)
{
    values->at[0] = (struct value){.text = ""};
    for (values->count = 1; ww_cursor_left(&body) && values->count < WW_LENGTH(values->at);) {
        struct value *value = &values->at[values->count++];
        value->tag = ww_cursor_u8(&body);
        value->number = value->tag == WW_CTF_NUMBER ? ww_cursor_u64(&body) : 0;
        value->text = value->tag == WW_CTF_TEXT ? ww_cursor_string(&body) : "";
    }
}

static const struct value *value_at(const struct values *values, size_t place)
{
    return &values->at[place < values->count ? place : 0];
}

void ww_ctf_init(struct ww_ctf *ctf, struct ww_source *source)
{
    *ctf = (struct ww_ctf){.source = source};
    ww_tracepoints_init(&ctf->tracepoints, source->names, ww_host_is_big_endian());
}

void ww_ctf_deinit(struct ww_ctf *ctf)
{
    ww_tracepoints_deinit(&ctf->tracepoints);
    free(ctf->classes.items);
    free(ctf->running.items);
}

/* ---- The metadata ---- */

static void take_setting(struct ww_ctf *ctf, const char *key, const struct value *value)
{
    struct ww_names *names = ctf->source->names;
    if (strcmp(key, "kernel_release") == 0 || strcmp(key, "release") == 0) {
        ww_state_code_init(&ctf->tracepoints.states, value->text);
        ww_facts_detail(ctf->source->facts, "kernel",
                        ww_names_text(names, ww_names_add_string(names, value->text)));
    } else if (strcmp(key, "machine") == 0) {
        ctf->tracepoints.calls.architecture = ww_architecture_named(value->text);
    } else if (strcmp(key, "tracer_name") == 0) {
        ctf->by_lttng = strcmp(value->text, "lttng-modules") == 0;
    } else if (strcmp(key, "tracer_major") == 0) {
        ctf->tracer_major = value->number;
    } else if (strcmp(key, "tracer_minor") == 0) {
        ctf->tracer_minor = value->number;
    }
}

static const struct ww_tracepoint_kind *kind_named(const char *name)
{
    return ww_tracepoint_kind_named(name, strlen(name));
}

/* Before release 2.6, LTTng called them "sys_NAME" and "exit_syscall". */
static bool find_system_call(struct ww_ctf *ctf, struct ww_line name, struct ww_ctf_class *class)
{
    ww_line_take(&name, "compat_");
    if (ww_line_take(&name, "syscall_exit_") || ww_line_take(&name, "sys_exit") ||
        ww_line_is(name, "exit_syscall")) {
        class->kind = kind_named("sys_exit");
    } else if (ww_line_take(&name, "syscall_entry_") || ww_line_take(&name, WW_NAMED_CALL_PREFIX) ||
               (!ww_line_is(name, "sys_enter") && ww_line_take(&name, "sys_"))) {
        class->kind = kind_named(WW_NAMED_CALL_PREFIX);
        class->call = ww_system_call_named(ctf->source->names, name.at, ww_line_length(name));
    }
    return class->kind;
}

static void find_kind(struct ww_ctf *ctf, const char *name, struct ww_ctf_class *class)
{
    char with_system[80];
    const struct ww_tracepoint_kind *kind;
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    if (find_system_call(ctf, (struct ww_line){name, name + strlen(name)}, class))
        return;
    for (size_t i = 0; (kind = ww_tracepoint_kind_at(i)) && strcmp(name, kind->name) != 0; i++) {
        snprintf(with_system, sizeof with_system, "%s_%s", kind->system, kind->name);
        if (ww_ends_with(name, with_system))
            break;
    }
    class->kind = kind;
}

/* `names` has the event's own name first. */
static uint8_t find_name(const struct values *names, const char *name)
{
    for (size_t i = 2; i < names->count; i++)
        if (strcmp(names->at[i].text, name) == 0)
            return (uint8_t)(i - 1);
    return 0;
}

static uint8_t place_of(const struct values *names, const char *name, const char *or_else)
{
    uint8_t place = find_name(names, name);
    return place || !or_else ? place : find_name(names, or_else);
}

static void find_fields(const struct ww_ctf *ctf, const struct values *names,
                        struct ww_ctf_class *class)
{
    const struct ww_tracepoint_kind *kind = class->kind;
    /* Wake-ups kept the kernel's priority until release 2.8. */
    bool lowers = ctf->by_lttng &&
                  (!strstr(kind->name, "_wak") || ctf->tracer_major > 2 || ctf->tracer_minor >= 8);
    for (size_t i = 0; i < WW_TRACEPOINT_FIELDS && kind->fields[i].name; i++) {
        const char *name = kind->fields[i].name;
        char renamed[32];
        snprintf(renamed, sizeof renamed, "%s", name);
        if (ww_ends_with(name, "pid"))
            renamed[strlen(renamed) - strlen("pid")] = 't';
        class->places[i] = place_of(names, renamed, name);
        class->priorities |= (uint8_t)((lowers && ww_ends_with(name, "prio")) << i);
        if (!class->places[i] && i < kind->required)
            class->kind = NULL;
    }
    class->places[ACTOR_TID] = place_of(names, "common_pid", "$tid");
    class->places[ACTOR_PID] = place_of(names, "$pid", NULL);
    class->places[FLAGS] = place_of(names, "common_flags", NULL);
    class->places[CPU] = place_of(names, "perf_cpu", NULL);
    class->places[PROCESS] =
        place_of(names, "child_tid", NULL) ? place_of(names, "child_pid", NULL) : 0;
}

static void add_class(struct ww_ctf *ctf, const struct values *names)
{
    static const char *const listed[] = {"tid", "pid", "ppid", "name", "type"};
    const char *name = value_at(names, 1)->text;
    struct ww_ctf_class class = {.lists_thread =
                                     strcmp(name, "lttng_statedump_process_state") == 0};
    for (size_t i = 0; class.lists_thread && i < WW_LENGTH(listed); i++)
        class.places[i] = place_of(names, listed[i], NULL);
    find_kind(ctf, name, &class);
    if (class.kind)
        find_fields(ctf, names, &class);
    ctf->source->facts->recorded |= class.kind ? class.kind->recorded : 0;
    ctf->out_of_memory |= !WW_VEC_PUSH(&ctf->classes, class);
}

void ww_ctf_declare(struct ww_ctf *ctf, const struct ww_ctf_record *record, struct ww_cursor body)
{
    struct values values;
    read_values(body, &values);
    if (record->type == WW_CTF_CLASS)
        add_class(ctf, &values);
    else if (ctf->tracepoints.evidence)
        take_setting(ctf, value_at(&values, 1)->text, value_at(&values, 2));
}

/* ---- Events ---- */

/* The state dump does not tell sleeping from blocked, so it only describes. */
static void list_thread(struct ww_ctf *ctf, int64_t time, const struct value *const *slots)
{
    enum { KERNEL_THREAD = 1 };
    struct ww_stream *stream = ctf->source->stream;
    int32_t tid = (int32_t)slots[LISTED_TID]->number;
    int32_t pid = slots[LISTED_PID]->tag ? (int32_t)slots[LISTED_PID]->number : WW_NONE;
    struct ww_event event = ww_event_at(WW_EVENT_DESCRIBE, time, WW_NO_CPU);
    ww_event_set_task(&event, tid, pid,
                      ww_names_add_string(ctf->source->names, slots[LISTED_NAME]->text));
    ww_stream_add(stream, &event);
    ww_event_reset(&event, WW_EVENT_PROCESS_DETAILS, time, WW_NO_CPU);
    event.process.pid = pid;
    event.process.parent_pid = (int32_t)slots[LISTED_PARENT]->number;
    ww_stream_add(stream, &event);
    ww_event_reset(&event, WW_EVENT_PLACEMENT, time, WW_NO_CPU);
    event.placement.tid = tid;
    event.placement.in_kernel = slots[LISTED_TYPE]->number == KERNEL_THREAD;
    ww_stream_add(stream, &event);
}

static bool decode(struct ww_ctf *ctf, const struct ww_ctf_class *class,
                   const struct value *const *slots, struct ww_event *event)
{
    enum { LOWERED_BY = 100, WRITE_BIT = 1 };
    struct ww_fields fields;
    ww_fields_begin(&fields, class->kind);
    fields.layout.call = class->call;
    for (size_t i = 0; i < WW_TRACEPOINT_FIELDS; i++) {
        const struct value *value = slots[i];
        if (value->tag == WW_CTF_TEXT)
            ww_fields_set_text(&fields, i, value->text, strlen(value->text) + 1);
        else if (value->tag && class->kind->fields[i].form == WW_FORM_TEXT)
            ww_fields_set_text(&fields, i, value->number & WRITE_BIT ? "W" : "R", 2);
        else if (value->tag)
            ww_fields_set_number(&fields, i,
                                 value->number + (class->priorities >> i & 1 ? LOWERED_BY : 0));
        else if (i < class->kind->required)
            return false;
    }
    return ww_fields_decode(&fields, &ctf->tracepoints, event);
}

/* Adds what the table's decoders cannot know. */
static void complete(struct ww_ctf *ctf, const struct value *const *slots, struct ww_event *event)
{
    int32_t *running = WW_VEC_AT(&ctf->running, WW_MIN(event->cpu, WW_MAX_CPUS));
    bool is_activity =
        event->kind == WW_EVENT_ACTIVITY_BEGIN || event->kind == WW_EVENT_ACTIVITY_END;
    if (!running)
        ctf->out_of_memory = true;
    else if (event->kind == WW_EVENT_SWITCH)
        *running = (int32_t)event->change.next_tid;
    else if (event->kind == WW_EVENT_WAKE && slots[FLAGS]->tag)
        event->flags |= ww_wake_context((unsigned)slots[FLAGS]->number);
    else if (event->kind == WW_EVENT_FORK && slots[PROCESS]->tag)
        event->task.pid = (int32_t)slots[PROCESS]->number;
    else if (is_activity && event->activity.kind == WW_ACTIVITY_PRESSURE && event->tid == WW_NONE)
        event->activity.id = (uint64_t)*running;
}

static void translate_event(struct ww_ctf *ctf, const struct ww_ctf_record *record,
                            const struct ww_ctf_class *class, const struct values *values)
{
    const struct value *slots[SLOTS];
    for (size_t i = 0; i < SLOTS; i++)
        slots[i] = value_at(values, class->places[i]);
    struct ww_event event =
        ww_event_at(WW_EVENT_DESCRIBE, record->time,
                    slots[CPU]->tag ? ww_cpu_number(slots[CPU]->number) : record->cpu);
    event.tid = slots[ACTOR_TID]->tag ? (int32_t)slots[ACTOR_TID]->number : WW_NONE;
    event.pid = slots[ACTOR_PID]->tag ? (int32_t)slots[ACTOR_PID]->number : WW_NONE;
    bool decoded = class->kind && decode(ctf, class, slots, &event);
    if (ctf->tracepoints.evidence)
        return;
    if (decoded) {
        complete(ctf, slots, &event);
        ww_stream_add(ctf->source->stream, &event);
    } else if (class->lists_thread) {
        list_thread(ctf, record->time, slots);
    }
    ww_stream_skip(ctf->source->stream, record->time);
}

void ww_ctf_translate(struct ww_ctf *ctf, const struct ww_ctf_record *record, struct ww_cursor body)
{
    struct values values;
    read_values(body, &values);
    if (record->type == WW_CTF_EVENT && record->class < ctf->classes.count) {
        translate_event(ctf, record, &ctf->classes.items[record->class], &values);
    } else if (record->type == WW_CTF_LOSS && !ctf->tracepoints.evidence) {
        struct ww_event event = ww_event_at(WW_EVENT_LOSS, record->time, record->cpu);
        event.loss.count = value_at(&values, 1)->number;
        ww_stream_add(ctf->source->stream, &event);
    }
}
