/* perf writes the tracepoint formats last, so a file that is cut short has none. Switches and
 * wake-ups can still be recognised, since their layouts have been the same on 64-bit kernels since
 * Linux 4.3 and they betray themselves: a switch repeats its own common_pid as prev_pid. */
#include "read/perf_data/records.h"

enum { SAMPLES_TO_TEST = 20000, SWITCH_SIZE = 68, WAKE_SIZE = 36 };

#define COMMON_FIELDS \
    "field:u8 common_flags; offset:2; size:1;\nfield:int common_pid; offset:4; size:4;\n"

static const char switch_fields[] = COMMON_FIELDS
    "field:char prev_comm[16]; offset:8; size:16;\nfield:int prev_pid; offset:24; size:4;\n"
    "field:int prev_prio; offset:28; size:4;\nfield:long prev_state; offset:32; size:8;\n"
    "field:char next_comm[16]; offset:40; size:16;\nfield:int next_pid; offset:56; size:4;\n"
    "field:int next_prio; offset:60; size:4;\n";
static const char wake_fields[] =
    COMMON_FIELDS "field:char comm[16]; offset:8; size:16;\nfield:int pid; offset:24; size:4;\n"
                  "field:int prio; offset:28; size:4;\nfield:int target_cpu; offset:32; size:4;\n";

struct votes {
    uint32_t samples, switches, wakes, of_others;
};

struct ballot {
    struct ww_perf_file *file;
    struct votes *votes; /* by attr */
    uint32_t samples;
};

static bool is_priority(uint32_t number)
{
    return (int32_t)number >= -1 && (int32_t)number < 140;
}

static void vote(struct ballot *ballot, struct ww_cursor record)
{
    struct ww_perf_file *file = ballot->file;
    struct ww_cursor id = ww_cursor_slice(record, file->attrs.items->id_at, 8);
    uint64_t index = file->attrs.count > 1 ? ww_map_get(&file->attr_by_id, ww_cursor_u64(&id)) : 1;
    const struct ww_perf_attr *attr = index ? &file->attrs.items[index - 1] : NULL;
    if (!attr || attr->type != WW_PERF_TYPE_TRACEPOINT || !attr->has_raw)
        return;
    ww_cursor_take(&record, attr->fixed_size);
    ww_perf_skip_to_payload(attr, &record);
    uint32_t size = ww_cursor_u32(&record);
    const uint8_t *raw = ww_cursor_take(&record, size);
    struct votes *votes = &ballot->votes[index - 1];
    votes->samples++;
    if (!raw || (size != SWITCH_SIZE && size != WAKE_SIZE))
        return;
    bool big = file->big_endian;
    bool named =
        raw[8] && memchr(raw + 8, 0, WW_COMM_SIZE) && is_priority(ww_load32(raw + 28, big));
    bool own = ww_load32(raw + 4, big) == ww_load32(raw + 24, big);
    votes->switches += size == SWITCH_SIZE && named && own && is_priority(ww_load32(raw + 60, big));
    votes->wakes += size == WAKE_SIZE && named && ww_load32(raw + 32, big) < WW_MAX_CPUS;
    votes->of_others += !own;
}

static struct ww_error *count_votes(void *context, const uint8_t *data, size_t size, size_t *used)
{
    struct ballot *ballot = context;
    bool big = ballot->file->big_endian;
    for (*used = 0; size - *used >= WW_PERF_RECORD_HEADER;) {
        uint32_t type = ww_load32(data + *used, big);
        size_t length = ww_load16(data + *used + 6, big);
        if (length < WW_PERF_RECORD_HEADER || length > size - *used || ww_perf_is_container(type))
            break;
        if (type == WW_PERF_SAMPLE && ballot->samples++ == SAMPLES_TO_TEST)
            return ww_error_stopped();
        if (type == WW_PERF_SAMPLE)
            vote(ballot, ww_cursor_over(data + *used, length, big));
        *used += length;
    }
    return NULL;
}

static struct ww_error *assume(struct ww_perf_file *file, size_t attr, const char *name,
                               const char *fields)
{
    char text[sizeof switch_fields + 64];
    snprintf(text, sizeof text, "name: %s\nID: %llu\n%s", name,
             (unsigned long long)file->attrs.items[attr].config, fields);
    return ww_tracepoints_add_format(&file->tracepoints, text, strlen(text));
}

static struct ww_error *elect(struct ww_perf_file *file, const struct votes *votes)
{
    size_t none = file->attrs.count;
    size_t switches = none;
    size_t wakes = none;
    for (size_t i = 0; i < file->attrs.count; i++) {
        if (votes[i].samples && votes[i].switches == votes[i].samples)
            switches = i;
        /* sched_wakeup_new looks the same, but is far rarer. */
        if (votes[i].wakes == votes[i].samples && votes[i].of_others &&
            (wakes == none || votes[i].wakes > votes[wakes].wakes))
            wakes = i;
    }
    if (switches == none)
        return ww_error_at(
            file->source->input->size,
            "the file is cut short before the tracepoint formats, which perf "
            "writes last, and no switch can be recognised without them; record it again");
    WW_TRY(assume(file, switches, "sched_switch", switch_fields));
    if (wakes != none && votes[wakes].wakes * 8 >= votes[switches].switches)
        WW_TRY(assume(file, wakes, "sched_waking", wake_fields));
    ww_facts_detail(file->source->facts, "layouts",
                    "inferred from the events, since the file lacks its formats");
    ww_warn(file->source->warnings,
            "the tracepoint formats are missing; switches and wake-ups were recognised by "
            "their usual layout, and all other events are left out");
    return NULL;
}

struct ww_error *ww_perf_salvage_formats(struct ww_perf_file *file)
{
    struct ballot ballot = {.file = file, .votes = calloc(file->attrs.count, sizeof *ballot.votes)};
    if (!ballot.votes)
        return ww_error_no_memory();
    struct ww_error *error =
        ww_error_unless_stopped(ww_perf_walk(file, &file->records, false, count_votes, &ballot));
    if (!error)
        error = elect(file, ballot.votes);
    free(ballot.votes);
    return error;
}
