/* A compact CSwitch has one code for a wait reason or a state. The states are counted on from the
 * kernel's number of reasons, which grows with the build and is not in the file. */
#include "read/etw/etw.h"

enum { NEWEST_BUILD = 26200, NEWEST_COUNT = 43, CODES = 64, READY = 1, WAITING = 5 };
/* Each thread has a counter for each doubtful code, and these two in the place of lower codes. */
enum { WAITS, WAKEUPS };

void ww_etw_set_build(struct ww_etw *etw, uint32_t build)
{
    etw->reason_count = !build || build > NEWEST_BUILD ? 0
                        : build >= 26100               ? NEWEST_COUNT
                        : build >= 22000               ? 42
                        : build >= 17763               ? 40
                        : build >= 9200                ? 39
                                                       : 37;
}

/* No thread leaves a CPU in state 0, so the code NEWEST_COUNT itself can only be a new reason. */
void ww_etw_decode_state(const struct ww_etw *etw, unsigned code, struct ww_etw_switch *change)
{
    bool waits = etw->reason_count ? code < etw->reason_count : code <= NEWEST_COUNT;
    change->reason = waits ? (uint8_t)code : UINT8_MAX;
    change->state = waits ? WAITING : (uint8_t)(code - etw->reason_count);
    change->doubtful_code = waits || etw->reason_count ? 0 : (uint8_t)code;
}

static uint64_t count_of(const struct ww_etw *etw, uint64_t tid, unsigned counter)
{
    return ww_map_get(&etw->code_counts, tid * CODES + counter);
}

static void count(struct ww_etw *etw, uint64_t tid, unsigned counter)
{
    uint64_t before = count_of(etw, tid, counter);
    ww_etw_check(etw, ww_map_put(&etw->code_counts, tid * CODES + counter, before + 1));
}

void ww_etw_count_code(struct ww_etw *etw, const struct ww_etw_switch *change)
{
    if (change->from > 0 && (change->doubtful_code || change->state == WAITING))
        count(etw, (uint64_t)change->from, change->doubtful_code ? change->doubtful_code : WAITS);
}

void ww_etw_count_wakeup(struct ww_etw *etw, const struct ww_etw_record *record)
{
    if (ww_cursor_left(&record->payload) >= 4)
        count(etw, ww_load32(record->payload.at, false), WAKEUPS);
}

/* A wake-up ends each wait but a thread's last. So a code is a state if, with the codes below it, a
 * thread left more often than that allows, and Ready is the lowest such code. One that has only a
 * small share of this evidence is put down to lost wake-ups. Returns 0 if the trace does not tell.
 */
static unsigned find_ready_code(const struct ww_etw *etw)
{
    enum { SMALL_SHARE = 10 };
    uint64_t unwoken[CODES] = {0};
    uint64_t total = 0;
    for (size_t i = 0; i < etw->code_counts.capacity; i++) {
        struct ww_map_slot slot = etw->code_counts.slots[i];
        if (!slot.value || slot.key % CODES <= NEWEST_COUNT)
            continue;
        uint64_t waits = count_of(etw, slot.key / CODES, WAITS);
        for (unsigned lower = NEWEST_COUNT + 1; lower < slot.key % CODES; lower++)
            waits += count_of(etw, slot.key / CODES, lower);
        uint64_t most_waits = count_of(etw, slot.key / CODES, WAKEUPS) + 1;
        if (waits <= most_waits && waits + slot.value > most_waits) {
            unwoken[slot.key % CODES] += waits + slot.value - most_waits;
            total += waits + slot.value - most_waits;
        }
    }
    for (unsigned code = 0; code < CODES; code++)
        if (unwoken[code] * SMALL_SHARE > total)
            return code;
    return 0;
}

void ww_etw_settle_codes(struct ww_etw *etw)
{
    if (etw->has_batches && !etw->reason_count) {
        bool has_wakeups = etw->source->facts->recorded & WW_RECORDED_WAKEUPS;
        unsigned ready = has_wakeups ? find_ready_code(etw) : 0;
        etw->reason_count = ready ? ready - READY : 0;
        ww_warn(etw->source->warnings,
                "how this build of Windows numbers the states in a compact CSwitch is %s",
                ready ? "inferred from the wake-ups"
                      : "not known, so time after a preemption is unknown; record plain CSwitch "
                        "events, or ReadyThread as well");
    }
    ww_map_deinit(&etw->code_counts);
}
