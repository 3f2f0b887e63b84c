/* Which records are read, in which versions, and by what. */
#include "read/etw/etw.h"

#include <inttypes.h>

enum family { IGNORED, SWITCH, READY, TASK, ACTIVITY, STACK, KEY, FILE_NAME };

static inline enum family family_of(struct ww_etw *etw, const struct ww_etw_record *record)
{
    enum family family = IGNORED;
    unsigned newest = 2;
    unsigned life = record->hook & 0xff;
    unsigned group = record->hook - life;
    switch (record->hook) {
    case WW_ETW_SWITCH:
    case WW_ETW_SWITCH_BATCH:
        family = SWITCH;
        newest = 5;
        break;
    case WW_ETW_READY:
        family = READY;
        break;
    case WW_ETW_MESSAGE_ISR:
    case WW_ETW_ISR:
    case WW_ETW_DPC:
    case WW_ETW_TIMER_DPC:
    case WW_ETW_HARD_FAULT:
        family = ACTIVITY;
        break;
    case WW_ETW_STACK:
    case WW_ETW_KERNEL_KEY:
    case WW_ETW_USER_KEY:
        family = STACK;
        break;
    case WW_ETW_KEY_EVICTED:
    case WW_ETW_KEY_LISTED:
        family = KEY;
        break;
    case WW_ETW_FILE_NAME:
    case WW_ETW_FILE_CREATE:
    case WW_ETW_FILE_DELETE:
    case WW_ETW_FILE_LISTED:
        family = FILE_NAME;
        newest = 3;
        break;
    default:
        newest = group == WW_ETW_PROCESS ? 5 : group == WW_ETW_THREAD ? 4 : 3;
        if (record->hook >= WW_ETW_DISK_READ && record->hook <= WW_ETW_FLUSH_ISSUE)
            family = ACTIVITY;
        else if (record->hook == WW_ETW_THREAD_NAME || record->hook == WW_ETW_IMAGE_LOAD ||
                 record->hook == WW_ETW_IMAGE + 10 ||
                 ((group == WW_ETW_PROCESS || group == WW_ETW_THREAD || group == WW_ETW_IMAGE) &&
                  life >= WW_ETW_START && life <= WW_ETW_LISTED_LAST))
            family = TASK;
    }
    bool known = record->version <= newest && (family != ACTIVITY || record->version >= 2);
    etw->unknown_versions += family != IGNORED && !known;
    return known ? family : IGNORED;
}

int ww_etw_group(uint32_t guid_start)
{
    static const struct {
        uint32_t guid_start;
        int group;
    } providers[] = {{0x3d6fa8d4, 0x01}, {0x3d6fa8d3, 0x02}, {0x3d6fa8d0, 0x03},
                     {0x3d6fa8d1, 0x05}, {0x90cbdc39, 0x04}, {0xce1dbfb4, 0x0f},
                     {0x2cb15d1d, 0x14}, {0xdef2fe46, 0x18}};
    for (size_t i = 0; i < WW_LENGTH(providers); i++)
        if (providers[i].guid_start == guid_start)
            return providers[i].group;
    return WW_NONE;
}

void ww_etw_init(struct ww_etw *etw)
{
    struct ww_facts *facts = etw->source->facts;
    facts->os = "windows";
    facts->higher_priority_wins = true;
    facts->advice = "wpr -start CPU, then wpr -stop trace.etl; or xperf -on "
                    "PROC_THREAD+LOADER+CSWITCH+DISPATCHER+DPC+INTERRUPT+DISK_IO+HARD_FAULTS";
    etw->images.names = etw->source->names;
    etw->images.warnings = etw->source->warnings;
    etw->earliest = INT64_MAX;
    etw->latest = WW_NONE;
    ww_etw_name_reasons(etw);
}

void ww_etw_deinit(struct ww_etw *etw)
{
    if (etw->unknown_versions)
        ww_warn(etw->source->warnings, "%" PRIu64 " events of unknown versions were skipped",
                etw->unknown_versions);
    if (etw->damaged)
        ww_warn(etw->source->warnings, "%" PRIu64 " damaged records or buffers were skipped",
                etw->damaged);
    if (etw->impossible_stacks)
        ww_warn(etw->source->warnings,
                "%" PRIu64 " stacks were left out, whose keys stand for impossible frames",
                etw->impossible_stacks);
    free(etw->cpus.items);
    free(etw->files.items);
    free(etw->stack_parts.items);
    free(etw->listings.items);
    free(etw->issues.items);
    free(etw->entry_addresses.items);
    free(etw->keys.items);
    free(etw->key_addresses.items);
    free(etw->marks.items);
    ww_map_deinit(&etw->threads);
    ww_map_deinit(&etw->code_counts);
    ww_map_deinit(&etw->first_starts);
    ww_map_deinit(&etw->routines);
    ww_map_deinit(&etw->stack_names);
    ww_spaces_deinit(&etw->images);
}

static void prescan_switch(struct ww_etw *etw, uint16_t number, const struct ww_etw_switch *change)
{
    struct ww_etw_cpu *cpu = ww_etw_cpu(etw, number);
    etw->switches++;
    if (WW_UNLIKELY(!etw->reason_count))
        ww_etw_count_code(etw, change);
    etw->mismatches += cpu->last_in && cpu->last_in != change->from + 1;
    cpu->last_in = change->to + 1;
    etw->earliest = WW_MIN(etw->earliest, change->time);
    etw->latest = WW_MAX(etw->latest, change->time);
}

void ww_etw_prescan(struct ww_etw *etw, const struct ww_etw_record *record)
{
    enum family family = family_of(etw, record);
    if (family == SWITCH) {
        etw->has_batches |= record->hook == WW_ETW_SWITCH_BATCH;
        ww_etw_read_switches(etw, record, prescan_switch);
    } else if (family == READY) {
        etw->source->facts->recorded |= WW_RECORDED_WAKEUPS;
        if (WW_UNLIKELY(!etw->reason_count))
            ww_etw_count_wakeup(etw, record);
        etw->latest = WW_MAX(etw->latest, record->time);
    } else if (family == TASK) {
        ww_etw_prescan_task(etw, record);
    } else if (family == ACTIVITY) {
        ww_etw_prescan_activity(etw, record);
    } else if (family == FILE_NAME) {
        ww_etw_prescan_file(etw, record);
    } else if (family == STACK) {
        etw->source->facts->recorded |= WW_RECORDED_STACKS;
    } else if (family == KEY && etw->source->options->stacks) {
        ww_etw_prescan_key(etw, record);
    }
}

void ww_etw_settle(struct ww_etw *etw)
{
    struct ww_facts *facts = etw->source->facts;
    etw->filtered = etw->mismatches * 8 > etw->switches && etw->threads.count;
    facts->partial |= etw->filtered;
    facts->cpus = WW_MAX(facts->cpus, (unsigned)etw->cpus.count);
    if (etw->switches)
        facts->recorded |= WW_RECORDED_SWITCHES | WW_RECORDED_PREEMPTIONS |
                           WW_RECORDED_WAIT_STATES | (etw->filtered ? 0 : WW_RECORDED_IDLE);
    if (etw->filtered)
        ww_warn(etw->source->warnings,
                "the trace was filtered to some processes; the rest of each CPU's time is unknown");
    if (etw->has_batches)
        ww_warn(etw->source->warnings, "compact CSwitch records are read from their description, "
                                       "which was never checked on a real file");
    ww_etw_settle_codes(etw);
    etw->cpus.count = 0;
    ww_etw_sort_issues(etw);
    ww_etw_sort_keys(etw);
    ww_etw_sort_files(etw);
    ww_etw_add_listings(etw);
    etw->unknown_versions = etw->damaged = 0;
}

void ww_etw_translate(struct ww_etw *etw, const struct ww_etw_record *record)
{
    enum family family = family_of(etw, record);
    if (family == SWITCH)
        ww_etw_read_switches(etw, record, ww_etw_add_switch);
    else if (family == READY)
        ww_etw_add_ready(etw, record);
    else if (family == TASK)
        ww_etw_add_task(etw, record);
    else if (family == ACTIVITY)
        ww_etw_add_activity(etw, record);
}
