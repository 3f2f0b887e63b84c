/* Writes what the source lost, dropped and needed repaired, which the export's events do not show.
 */
#include "export/perfetto/writer.h"

struct ww_export_counts ww_export_counts_of(const struct ww_facts *facts)
{
    struct ww_export_counts counts = {.lost_events = facts->lost_events,
                                      .untraced_runs = facts->untraced_runs};
    memcpy(counts.repairs, facts->repairs, sizeof counts.repairs);
    return counts;
}

/* The source's facts, with the counts of the window alone. */
static struct ww_facts facts_in_window(const struct ww_exporter *writer)
{
    const struct ww_trace *trace = writer->trace;
    const struct ww_export_counts none = {0};
    const struct ww_export_counts *from =
        trace->window.start > trace->facts.start ? &writer->at_start : &none;
    struct ww_export_counts to =
        trace->window.end <= trace->facts.end ? writer->at_end : ww_export_counts_of(&trace->facts);
    struct ww_facts facts = trace->facts;
    /* An export's counts have no time, nor have events that were lost without a marker. */
    if (facts.repairs_are_stated)
        return facts;
    if (facts.repairs[WW_REPAIR_LOSS])
        facts.lost_events = to.lost_events - from->lost_events;
    facts.untraced_runs = trace->facts.lost_events ? 0 : to.untraced_runs - from->untraced_runs;
    for (size_t i = 0; i < WW_REPAIR_COUNT; i++)
        facts.repairs[i] = to.repairs[i] - from->repairs[i];
    return facts;
}

void ww_export_totals(struct ww_exporter *writer)
{
    struct ww_facts facts = facts_in_window(writer);
    char packet[WW_PROTO_ROOM];
    char *extension = ww_proto_open(packet, WW_EXTENSION_FIELD);
    char *body = ww_proto_open(extension, WW_EXTENSION_TOTALS);
    char *to = ww_proto_number(body, WW_TOTALS_LOST_EVENTS, (int64_t)facts.lost_events);
    to = ww_proto_number(to, WW_TOTALS_HARMLESS_MISMATCHES,
                         (int64_t)ww_facts_harmless_mismatches(&facts));
    to = ww_proto_number(to, WW_TOTALS_RECORDED, facts.recorded);
    to = ww_proto_number(to, WW_TOTALS_PARTIAL, facts.partial);
    to = ww_proto_number(to, WW_TOTALS_SAMPLED, facts.sampled);
    to = ww_proto_number(to, WW_TOTALS_MISSES_CPUS, facts.misses_cpus);
    to = ww_proto_number(to, WW_TOTALS_GUESSES_WAKERS, facts.guesses_wakers);
    to = ww_proto_number(to, WW_TOTALS_HAS_DEVICE_INTERRUPTS, facts.has_device_interrupts);
    for (size_t i = 0; i < WW_REPAIR_COUNT; i++)
        to = ww_proto_number(to, WW_TOTALS_REPAIR, (int64_t)facts.repairs[i]);
    for (unsigned i = 0; i < WW_DROP_COUNT; i++) {
        if (!facts.drops[i].is_counted)
            continue;
        char *drop = ww_proto_open(to, WW_TOTALS_DROP);
        to = ww_proto_text(drop, WW_TOTALS_DROP_KEY, ww_drop_key(i));
        to = ww_proto_close(
            drop, ww_proto_number(to, WW_TOTALS_DROP_COUNT, (int64_t)facts.drops[i].count));
    }
    ww_export_packet(writer, packet, ww_proto_close(extension, ww_proto_close(body, to)));
}
