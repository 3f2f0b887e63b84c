/* info: what a trace is, what it holds, and what had to be repaired. */
#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>

#define AS_KEY(constant, key) key,
static const char *const recorded_keys[] = {WW_RECORDED_LIST(AS_KEY)};
static const char *const repair_keys[] = {WW_REPAIR_LIST(AS_KEY)};

struct io_totals {
    int64_t ops, ns, bytes, faults;
};

struct info {
    struct ww_job *job;
    WW_VEC(struct io_totals) io; /* by thread index */
    bool facts_are_rows;         /* in formats that have no keys */
};

static void on_activity(void *context, const struct ww_activity *activity)
{
    struct info *info = context;
    if (activity->kind == WW_ACTIVITY_PRESSURE || !activity->thread)
        return;
    struct io_totals *io = WW_VEC_AT(&info->io, activity->thread->index);
    if (!io) {
        ww_trace_fail(info->job->trace, ww_error_no_memory());
        return;
    }
    io->faults += activity->kind == WW_ACTIVITY_FAULT;
    if (activity->kind != WW_ACTIVITY_IO)
        return;
    io->ops++;
    io->ns += activity->end - activity->start;
    io->bytes += (int64_t)activity->bytes;
}

static void put_fact(struct info *info, const char *key, struct ww_value value)
{
    ww_table_key(&info->job->table, key, value);
    if (info->facts_are_rows)
        ww_table_row(&info->job->table, (struct ww_value[]){ww_string(key), value});
}

static size_t count_threads(const struct ww_tasks *tasks)
{
    size_t count = 0;
    for (size_t i = 1; i < tasks->threads.count; i++)
        count += tasks->threads.items[i]->seen;
    return count;
}

static void write_facts(struct info *info)
{
    static const struct ww_column columns[] = {{"key", NULL, WW_PLAIN}, {"value", NULL, WW_PLAIN}};
    struct ww_table *table = &info->job->table;
    const struct ww_trace *trace = info->job->trace;
    const struct ww_facts *facts = &trace->facts;
    ww_table_begin(table, columns, WW_LENGTH(columns));
    put_fact(info, "format", ww_string(facts->format));
    put_fact(info, "os", ww_string(facts->os));
    put_fact(info, "cpus", ww_integer_if(facts->cpus, facts->cpus));
    put_fact(info, "start_ns", ww_optional(facts->start));
    put_fact(info, "end_ns", ww_optional(facts->end));
    put_fact(info, "events", ww_integer((int64_t)facts->events));
    put_fact(info, "switches", ww_integer((int64_t)facts->switches));
    put_fact(info, "lost_events", ww_integer((int64_t)facts->lost_events));
    put_fact(info, "threads", ww_integer((int64_t)count_threads(&trace->tables.tasks)));
    put_fact(info, "partial", ww_boolean(facts->partial));
    for (size_t i = 0; i < WW_MAX_DETAILS && facts->details[i].key; i++)
        put_fact(info, facts->details[i].key, ww_string(facts->details[i].text));
    ww_table_open_group(table, "recorded");
    for (size_t i = 0; i < WW_RECORDED_COUNT; i++) {
        char key[64];
        snprintf(key, sizeof key, "%s%s", info->facts_are_rows ? "recorded." : "",
                 recorded_keys[i]);
        put_fact(info, key, ww_boolean(facts->recorded >> i & 1));
    }
    ww_table_close_group(table);
    ww_table_open_group(table, "repairs");
    for (size_t i = 0; i < WW_REPAIR_COUNT; i++) {
        char key[64];
        snprintf(key, sizeof key, "%s%s", info->facts_are_rows ? "repairs." : "", repair_keys[i]);
        put_fact(info, key, ww_integer((int64_t)facts->repairs[i]));
    }
    ww_table_close_group(table);
    ww_table_open_group(table, "dropped");
    for (unsigned i = 0; i < WW_DROP_COUNT; i++) {
        char key[64];
        snprintf(key, sizeof key, "%s%s", info->facts_are_rows ? "dropped." : "", ww_drop_key(i));
        put_fact(info, key,
                 ww_integer_if(facts->drops[i].is_counted, (int64_t)facts->drops[i].count));
    }
    ww_table_close_group(table);
}

static void print_recorded(struct ww_out *out, const char *title, unsigned recorded)
{
    ww_out_printf(out, "%-13s", title);
    for (size_t i = 0; i < WW_RECORDED_COUNT; i++)
        if (recorded >> i & 1)
            ww_out_printf(out, " %s", recorded_keys[i]);
    ww_out_text(out, recorded ? "\n" : " -\n");
}

/* Says nothing of a trace whose recorder kept no count. */
static void print_drops(struct ww_out *out, const struct ww_facts *facts)
{
    bool counted = false;
    bool dropped = false;
    for (unsigned i = 0; i < WW_DROP_COUNT; i++) {
        counted |= facts->drops[i].is_counted;
        if (facts->drops[i].count)
            ww_out_printf(out, "%-13s %" PRIu64 " %s\n", dropped ? "" : "dropped",
                          facts->drops[i].count, ww_drop_key(i));
        dropped |= facts->drops[i].count != 0;
    }
    ww_out_text(out, counted && !dropped ? "dropped       nothing\n" : "");
}

static void print_facts(struct ww_out *out, const struct ww_trace *trace)
{
    const struct ww_facts *facts = &trace->facts;
    ww_out_printf(out, "format        %s\nos            %s\n", facts->format,
                  facts->os ? facts->os : "-");
    for (size_t i = 0; i < WW_MAX_DETAILS && facts->details[i].key; i++) {
        ww_out_printf(out, "%-13s ", facts->details[i].key);
        ww_out_name(out, facts->details[i].text);
        ww_out_char(out, '\n');
    }
    ww_out_printf(out, facts->cpus ? "cpus          %u\n" : "cpus          -\n", facts->cpus);
    if (facts->start != WW_NONE)
        ww_out_printf(out, "time          %s, from %s to %s\n",
                      ww_say_duration(facts->end - facts->start).text,
                      ww_say_time(facts->start).text, ww_say_time(facts->end).text);
    ww_out_printf(out,
                  "events        %" PRIu64 "\nswitches      %" PRIu64 "\nlost events   %" PRIu64
                  "\nthreads       %zu%s\n",
                  facts->events, facts->switches, facts->lost_events,
                  count_threads(&trace->tables.tasks),
                  facts->partial ? " (only some were traced)" : "");
    print_recorded(out, "recorded", facts->recorded);
    print_recorded(out, "not recorded", ~facts->recorded & ((1U << WW_RECORDED_COUNT) - 1));
    bool repaired = false;
    for (size_t i = 0; i < WW_REPAIR_COUNT; i++)
        if (facts->repairs[i]) {
            ww_out_printf(out, "%-13s %" PRIu64 " %s\n", repaired ? "" : "repairs",
                          facts->repairs[i], repair_keys[i]);
            repaired = true;
        }
    ww_out_text(out, repaired ? "" : "repairs       none\n");
    print_drops(out, facts);
    if (!trace->facts.has_switches)
        ww_out_printf(out, "\nThere are no context switches; record them with: %s\n",
                      facts->advice);
}

static const struct ww_column member_columns[] = {
    {"pid", "pid", WW_PLAIN},          {"process", "process", WW_PLAIN},
    {"tid", "tid", WW_PLAIN},          {"name", "name", WW_PLAIN},
    {"threads", "threads", WW_PLAIN},  {"priority", "priority", WW_PLAIN},
    {"start_ns", "start", WW_INSTANT}, {"end_ns", "end", WW_INSTANT},
    {"io_ops", "IOs", WW_PLAIN},       {"io_ns", "IO ms", WW_DURATION},
    {"io_bytes", "IO size", WW_BYTES}, {"faults", "faults", WW_PLAIN},
    {"base_priority", NULL, WW_PLAIN}, {"page_priority", NULL, WW_PLAIN},
    {"io_priority", NULL, WW_PLAIN},   {"affinity", NULL, WW_PLAIN},
    {"start_address", NULL, WW_PLAIN},
};

struct member {
    int64_t threads;
    struct io_totals io;
    struct ww_window life;
};

/* A thread's row or, with no `thread`, a process's. */
static void write_member(struct ww_job *job, const struct ww_process *process,
                         const struct ww_thread *thread, struct member member)
{
    const struct ww_trace *trace = job->trace;
    bool io = trace->facts.recorded & WW_RECORDED_IO;
    struct ww_traits traits = thread ? thread->traits : (struct ww_traits){0};
    char affinity[24];
    snprintf(affinity, sizeof affinity, "0x%" PRIx64, traits.affinity);
    ww_table_row(
        &job->table,
        (struct ww_value[]){
            ww_optional(process ? process->pid : WW_NONE),
            ww_string(ww_process_name(&trace->tables.names, process)), ww_tid_cell(thread),
            ww_name_cell(trace, thread), ww_integer_if(!thread, member.threads),
            ww_priority_cell(thread ? thread->priority : WW_NO_PRIORITY),
            ww_optional(member.life.start), ww_optional(member.life.end),
            ww_integer_if(io, member.io.ops), ww_integer_if(io, member.io.ns),
            ww_integer_if(io, member.io.bytes),
            ww_integer_if(job->trace->facts.recorded & WW_RECORDED_FAULTS, member.io.faults),
            ww_integer_if(traits.has_priorities, traits.base_priority),
            ww_integer_if(traits.has_priorities, traits.page_priority),
            ww_integer_if(traits.has_priorities, traits.io_priority),
            ww_string(traits.affinity ? affinity : NULL),
            ww_string(ww_trace_text(trace, traits.entry))});
}

static struct ww_error *write_members(struct info *info, bool by_thread)
{
    struct ww_job *job = info->job;
    const struct ww_tasks *tasks = &job->trace->tables.tasks;
    struct member *members = calloc(tasks->processes.count + 1, sizeof *members);
    if (!members)
        return ww_error_no_memory();
    ww_table_begin(&job->table, member_columns, WW_LENGTH(member_columns));
    for (size_t i = 1; i < tasks->threads.count; i++) {
        const struct ww_thread *thread = tasks->threads.items[i];
        struct io_totals io = i < info->io.count ? info->io.items[i] : (struct io_totals){0};
        struct member *member =
            &members[thread->process ? thread->process->index : tasks->processes.count];
        member->threads++;
        member->io = (struct io_totals){member->io.ops + io.ops, member->io.ns + io.ns,
                                        member->io.bytes + io.bytes, member->io.faults + io.faults};
        if (by_thread)
            write_member(job, thread->process, thread,
                         (struct member){1, io, {thread->start, thread->end}});
    }
    for (size_t i = 0; !by_thread && i < tasks->processes.count; i++) {
        const struct ww_process *process = tasks->processes.items[i];
        members[i].life = (struct ww_window){process->start, process->end};
        write_member(job, process, NULL, members[i]);
    }
    free(members);
    return NULL;
}

static struct ww_error *describe(struct info *info)
{
    struct ww_job *job = info->job;
    unsigned by_thread = 0;
    WW_TRY(ww_job_words(job, "by", "process,thread", &by_thread, &(size_t){1}));
    job->trace->options.allow_no_switches = true;
    WW_TRY(ww_trace_replay(job->trace,
                           &(struct ww_observer){.context = info, .activity = on_activity}));
    bool keyless = job->table.format == WW_FORMAT_CSV || job->table.format == WW_FORMAT_ROWS;
    bool lists = ww_job_option(job, "by") || (!job->trace->facts.has_switches && !keyless);
    info->facts_are_rows = keyless && !lists;
    if (ww_job_is_text(job)) {
        print_facts(job->out, job->trace);
        ww_out_text(job->out, lists ? "\n" : "");
    }
    write_facts(info);
    return lists ? write_members(info, by_thread) : NULL;
}

static struct ww_error *run(struct ww_job *job)
{
    struct info info = {.job = job};
    struct ww_error *error = describe(&info);
    free(info.io.items);
    return error;
}

const struct ww_report ww_report_info = {
    .info = {"info", "[TRACE]", "what a trace holds, and what had to be repaired",
             "whywait info perf.data", 0},
    .rank = 90,
    .takes = WW_ANALYSIS & ~(WW_TAKES_WINDOW | WW_TAKES_CHOICE),
    .max_operands = 1,
    .options =
        (const struct ww_option[]){
            {"by", 0, "LEVEL", "also list each process or thread, with its IO"}, {0}},
    .run = run,
};
