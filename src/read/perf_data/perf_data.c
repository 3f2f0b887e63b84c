/* perf.data in file, pipe and directory mode, and simpleperf's variant of it. */
#include "read/perf_data/records.h"

#include "input/folder.h"

enum { MAGIC_SIZE = 8, FIRST_LOOK_RECORDS = 8192 };

static int probe(const uint8_t *data, size_t size)
{
    bool matches = size >= MAGIC_SIZE && (memcmp(data, "PERFILE2", MAGIC_SIZE) == 0 ||
                                          memcmp(data, "2ELIFREP", MAGIC_SIZE) == 0);
    return matches ? 100 : 0;
}

/* Walks the main file, and in directory mode the numbered files beside it. */
static struct ww_error *walk_files(struct ww_perf_file *file, bool read_formats,
                                   ww_perf_consumer *consume, void *context)
{
    const char *folder = file->source->input->folder;
    WW_TRY(ww_perf_walk(file, &file->records, read_formats, consume, context));
    for (unsigned number = 0; folder; number++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/data.%u", folder, number);
        if (ww_path_kind(path) == WW_PATH_MISSING)
            break;
        struct ww_input part;
        struct ww_error *error = ww_input_open(&part, path, NULL, NULL);
        if (!error) {
            error = ww_perf_walk(file, &(struct ww_perf_span){&part, 0, part.size, false}, false,
                                 consume, context);
            error = ww_input_outcome(&part, error);
            ww_input_close(&part);
        }
        WW_TRY(ww_error_within(strrchr(path, '/') + 1, error));
    }
    return NULL;
}

static struct ww_error *walk_all(struct ww_perf_records *records)
{
    return walk_files(records->file, records->first_look, ww_perf_translate, records);
}

static struct ww_error *walk_for_stacks(struct ww_perf_file *file, ww_perf_consumer *consume,
                                        void *context)
{
    return walk_files(file, false, consume, context);
}

static struct ww_error *discard(void *context, const struct ww_event *events, size_t count)
{
    (void)context, (void)events, (void)count;
    return NULL;
}

/* Reads the opening records, for pipe mode's attrs and formats and for what no header says. */
static struct ww_error *take_first_look(struct ww_perf_records *records)
{
    struct ww_perf_file *file = records->file;
    struct ww_state_evidence evidence = {0};
    struct ww_stream scratch;
    WW_TRY(ww_stream_init(&scratch, WW_STREAM_HOLD, discard, NULL));
    records->stream = &scratch;
    records->first_look = true;
    records->settled = records->has_rounds = false;
    records->records_left = FIRST_LOOK_RECORDS;
    file->tracepoints.evidence = &evidence;
    struct ww_error *error = ww_error_unless_stopped(walk_all(records));
    file->tracepoints.evidence = NULL;
    ww_stream_deinit(&scratch);

    ww_perf_records_settle(records);
    ww_state_code_settle(&file->tracepoints.states, &evidence, file->source->facts);
    records->stream = file->source->stream;
    records->first_look = false;
    records->has_rounds = !file->source->input->folder;
    records->cpus.count = 0;
    records->latest = records->latest_at_round = 0;
    records->lost = records->lost_samples = records->unreadable = 0;
    return error;
}

static bool flags_preemption(const char *release)
{
    char *rest = NULL;
    unsigned long major = release ? strtoul(release, &rest, 10) : 0;
    return major > 4 || (major == 4 && *rest == '.' && strtoul(rest + 1, NULL, 10) >= 17);
}

static bool lacks_formats(const struct ww_perf_records *records)
{
    const struct ww_perf_file *file = records->file;
    if (file->has_formats || records->cpu_switches || records->task_switches)
        return false;
    for (size_t i = 0; i < file->attrs.count; i++)
        if (file->attrs.items[i].type == WW_PERF_TYPE_TRACEPOINT && file->attrs.items[i].has_raw)
            return true;
    return false;
}

void ww_perf_declare(struct ww_perf_records *records)
{
    struct ww_perf_file *file = records->file;
    struct ww_facts *facts = file->source->facts;
    for (size_t i = 0; i < file->attrs.count; i++) {
        const struct ww_perf_attr *attr = &file->attrs.items[i];
        facts->recorded |= attr->is_fault ? WW_RECORDED_FAULTS : 0;
        records->names_itself |=
            attr->tracepoint && (attr->tracepoint->kind->flags & WW_KIND_RECORDERS);
        facts->sampled |= attr->skips_events && attr->tracepoint &&
                          (attr->tracepoint->kind->recorded & WW_RECORDED_SWITCHES);
        facts->has_device_interrupts |=
            attr->tracepoint && strcmp(attr->tracepoint->kind->name, "irq_handler_entry") == 0;
        if (attr->tracepoint)
            facts->recorded |= attr->tracepoint->kind->recorded |
                               (attr->has_callchain || attr->shows_stack ? WW_RECORDED_STACKS : 0);
        else if (attr->is_profile && attr->tid_at)
            facts->recorded |= WW_RECORDED_SAMPLES;
    }
    if (!records->switch_samples && (records->cpu_switches || records->task_switches)) {
        records->preempt_flags |= flags_preemption(file->release);
        facts->recorded |= WW_RECORDED_SWITCHES |
                           (records->preempt_flags ? WW_RECORDED_PREEMPTIONS : 0) |
                           (records->cpu_switches ? WW_RECORDED_IDLE : 0);
        facts->partial = !records->cpu_switches;
    }
    facts->recorder_pid = records->foreign_ids ? 0 : file->tracepoints.own.recorder_pid;
    if (records->foreign_ids)
        ww_facts_detail(facts, "ids", "the kernel's; the recorder ran in another pid namespace");
    facts->declared = facts->cpus && (facts->recorded & WW_RECORDED_SWITCHES);
}

static struct ww_error *read_records(struct ww_perf_records *records)
{
    struct ww_source *source = records->file->source;
    WW_TRY(ww_perf_read_header(records->file));
    if (records->file->directory_mode && !source->input->folder)
        return ww_error_new(
            WW_ERROR_INPUT,
            "this is one file of a recording by perf record --threads; name its folder");
    WW_TRY(take_first_look(records));
    if (!records->file->attrs.count)
        return ww_error_at(source->input->size,
                           "the file ends before it says which events it holds; record it again");
    if (lacks_formats(records)) {
        WW_TRY(ww_perf_salvage_formats(records->file));
        WW_TRY(take_first_look(records));
    }
    ww_perf_declare(records);
    struct ww_recorder_ids *own = &records->file->tracepoints.own;
    own->objects = source->objects;
    own->stacks = source->options->stacks ? source->stacks : NULL;
    if (source->options->stacks && !records->names_itself &&
        (source->facts->recorded & (WW_RECORDED_STACKS | WW_RECORDED_SAMPLES))) {
        WW_TRY(ww_perf_stacks_create(records->file, walk_for_stacks, &records->stacks));
        records->file->tracepoints.function_at = ww_perf_kernel_function;
        records->file->tracepoints.context = records->stacks;
    }
    WW_TRY(walk_all(records));
    if (records->stacks)
        ww_perf_stacks_report(records->stacks);
    /* LOST_SAMPLES records repeat the LOST records, and add only what those missed. */
    if (records->lost_samples > records->lost)
        source->facts->lost_events += WW_MIN(records->lost_samples - records->lost, UINT32_MAX);
    if (records->unreadable)
        ww_warn(source->warnings, "%llu damaged records were skipped",
                (unsigned long long)records->unreadable);
    return NULL;
}

void ww_perf_records_deinit(struct ww_perf_records *records)
{
    ww_perf_stacks_destroy(records->stacks);
    ww_map_deinit(&records->kernel_id);
    free(records->cpus.items);
    ww_tracepoints_deinit(&records->file->tracepoints);
    ww_map_deinit(&records->file->attr_by_id);
    free(records->file->attrs.items);
}

static struct ww_error *read_perf_data(struct ww_source *source)
{
    if (!probe(source->input->data, source->input->size))
        return ww_error_at(0, "not perf.data: it does not begin with PERFILE2");
    struct ww_perf_file file = {.source = source, .big_endian = source->input->data[0] == '2'};
    struct ww_perf_records records = {.file = &file};
    source->facts->format = "perf.data";
    source->facts->os = "linux";
    source->facts->advice = "whywait record -- COMMAND, or perf sched record -- COMMAND";
    ww_tracepoints_init(&file.tracepoints, source->names, file.big_endian);
    struct ww_error *error = read_records(&records);
    ww_perf_records_deinit(&records);
    return error;
}

const struct ww_reader ww_reader_perf_data = {"perf.data", probe, read_perf_data};
