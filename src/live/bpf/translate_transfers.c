/* The events that transfers become, with their labels. */
#include "live/bpf/probes_parts.h"

#include "read/tracepoint/packed_transfers.h"

static void follow_turn(struct ww_probes *probes, const struct ww_seen_transfer *transfer,
                        const struct ww_origin *origin)
{
    struct ww_known_end ended;
    if (probes->in_memory && ww_open_turns_take(&probes->turns, *transfer, origin, &ended) &&
        probes->observer)
        probes->observer->turn_ended(probes->observer->context, &ended, (int64_t)origin->time);
}

void ww_translate_transfer(struct ww_probes *probes, const struct ww_seen_transfer *transfer,
                           uint32_t bytes, const struct ww_origin *origin)
{
    follow_turn(probes, transfer, origin);
    ww_output_event(&probes->output, WW_OUT_TRANSFER, origin,
                    WW_VALUES({ww_use(&probes->dictionary, transfer->object)}, {bytes},
                              {transfer->kind}, {transfer->flags},
                              {ww_use(&probes->dictionary, transfer->label)}));
}

void ww_translate_piece(struct ww_probes *probes, const struct ww_probe_piece *record, unsigned cpu)
{
    const struct ww_definition *object = ww_aliased(&probes->dictionary, record->key);
    if (!object)
        return;
    struct ww_defined_socket socket = ww_defined_socket(&probes->dictionary, object);
    const char *label =
        ww_labeler_take(&probes->labeler,
                        &(struct ww_turn_piece){
                            record->key, ww_service_key(socket.port, socket.served), record->bytes,
                            record->header.number, record->offset, record->is_answer});
    if (label) {
        probes->cpus[cpu].labelled_key = record->key;
        memcpy(probes->cpus[cpu].label, label, strlen(label) + 1);
    }
}

/* NULL unless the pieces just before the transfer have settled one. */
static struct ww_definition *label_of(struct ww_probes *probes,
                                      const struct ww_probe_transfer *record, unsigned cpu)
{
    struct ww_probed_cpu *state = &probes->cpus[cpu];
    if (record->kind == WW_TRANSFER_OPENED || record->kind == WW_TRANSFER_CLOSED)
        ww_labeler_forget(&probes->labeler, record->key);
    if (record->key != state->labelled_key ||
        (record->kind != WW_TRANSFER_READ && record->kind != WW_TRANSFER_WRITE))
        return NULL;
    state->labelled_key = 0;
    return ww_define(&probes->dictionary, WW_OUT_LABEL, WW_VALUES({0}, WW_TEXT(state->label)));
}

void ww_translate_single_transfer(struct ww_probes *probes, const struct ww_probe_transfer *record,
                                  const struct ww_origin *origin)
{
    struct ww_seen_transfer transfer = {
        ww_aliased(&probes->dictionary, record->key), record->kind, record->flags,
        probes->labels ? label_of(probes, record, origin->cpu) : NULL};
    ww_translate_transfer(probes, &transfer, record->header.number, origin);
}

void ww_follow_batched_transfer(struct ww_probes *probes, unsigned cpu,
                                const struct ww_batched_transfer *transfer)
{
    follow_turn(probes,
                &(struct ww_seen_transfer){ww_aliased(&probes->dictionary, transfer->key),
                                           transfer->kind, transfer->flags, NULL},
                &(struct ww_origin){transfer->time, transfer->pid, transfer->tid, cpu, 0});
}

void ww_translate_batch(struct ww_probes *probes, unsigned cpu, const struct ww_probe_batch *batch)
{
    enum { UNPACKED_SIZE = 72 }; /* of a whywait_transfer */
    char packed[WW_PROBE_BATCH_SIZE * WW_LONGEST_PACKED_TRANSFER];
    char *end = packed;
    uint32_t count = batch->header.number;
    struct ww_packed_transfer before = {.time = batch->transfers->time};
    for (const struct ww_batched_transfer *at = batch->transfers; at < batch->transfers + count;
         at++) {
        const struct ww_definition *object = ww_aliased(&probes->dictionary, at->key);
        struct ww_packed_transfer transfer = {
            at->time,  (uint32_t)at->pid, (uint32_t)at->tid, object ? object->id : 0,
            at->bytes, (uint8_t)at->kind, (uint8_t)at->flags};
        end = ww_pack_transfer(end, before, transfer);
        before = transfer;
    }
    probes->cpus[cpu].last_time = WW_MAX(probes->cpus[cpu].last_time, before.time);
    struct ww_field_bytes bytes = {packed, (size_t)(end - packed)};
    probes->capture->spared_bytes += (size_t)count * UNPACKED_SIZE - bytes.size;
    ww_output_event(
        &probes->output, WW_OUT_TRANSFERS,
        &(struct ww_origin){before.time, (int32_t)before.pid, (int32_t)before.tid, cpu, 0},
        WW_VALUES({(int64_t)batch->transfers->time}, {count}, {.bytes = &bytes}));
}
