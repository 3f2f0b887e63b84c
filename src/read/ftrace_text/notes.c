#include "read/ftrace_text/notes.h"

#include "read/ftrace_text/scan.h"

static bool number_after(struct ww_line *line, const char *label, uint64_t *value)
{
    if (!ww_scan_past(line, label))
        return false;
    ww_scan_blanks(line);
    return ww_scan_decimal(line, value);
}

/* "# entries-in-buffer/entries-written: 10/25   #P:4", or in the latency form
 * "# latency: 0 us, #10/25, CPU#1 | (M:preempt VP:0, KP:0, SP:0 HP:0 #P:4)". */
static void take_counts(struct ww_line line, const char *label, struct ww_text_header *header)
{
    uint64_t kept;
    uint64_t written;
    uint64_t cpus;
    if (number_after(&line, label, &kept) && number_after(&line, "/", &written) && written > kept)
        header->overwritten = WW_MIN(written - kept, UINT32_MAX);
    if (number_after(&line, "#P:", &cpus))
        header->cpus = ww_cpu_number(cpus);
}

static void take_word(struct ww_line line, char *to, size_t room)
{
    struct ww_line word = ww_scan_word(&line);
    size_t length = WW_MIN(ww_line_length(word), room - 1);
    memcpy(to, word.at, length);
    to[length] = '\0';
}

bool ww_note_header(struct ww_line line, struct ww_text_header *header)
{
    uint64_t cpus;
    if (ww_line_take(&line, "# tracer: ")) {
        header->by_kernel = true;
        header->is_graph = ww_line_take(&line, "function_graph");
    } else if (ww_line_take(&line, "# entries-in-buffer")) {
        take_counts(line, ":", header);
    } else if (ww_line_take(&line, "# latency: ")) {
        take_counts(line, "#", header);
    } else if (ww_line_take(&line, "# os release : ")) {
        take_word(line, header->release, sizeof header->release);
    } else if (ww_line_take(&line, "# arch : ")) {
        char machine[32];
        take_word(line, machine, sizeof machine);
        header->architecture = ww_architecture_named(machine);
    } else if (ww_line_take(&line, "# nrcpus avail : ") && ww_scan_decimal(&line, &cpus)) {
        header->cpus = ww_cpu_number(cpus);
    } else if (ww_line_take(&line, "cpus=") && ww_scan_decimal(&line, &cpus) &&
               line.at == line.end) {
        header->cpus = ww_cpu_number(cpus);
        header->by_trace_cmd = true;
    } else {
        return false;
    }
    return true;
}

/* The kernel has "CPU:2 [LOST 9 EVENTS]" and trace-cmd "CPU:2 [9 EVENTS DROPPED]", each also
 * without a count. */
static bool scan_lost(struct ww_line line, uint64_t *cpu, uint64_t *count)
{
    if (!number_after(&line, "CPU:", cpu) || !ww_line_take(&line, " ["))
        return false;
    ww_line_take(&line, "LOST ");
    if (ww_scan_decimal(&line, count))
        ww_scan_blanks(&line);
    return ww_line_is(line, "EVENTS]") || ww_line_is(line, "EVENTS DROPPED]");
}

bool ww_note_loss(struct ww_line line, struct ww_event *event)
{
    uint64_t cpu;
    uint64_t count = 0;
    bool at_start = ww_line_take(&line, "##### CPU ");
    if (at_start ? !ww_scan_decimal(&line, &cpu) || !ww_line_take(&line, " buffer started")
                 : !scan_lost(line, &cpu, &count))
        return false;
    ww_event_reset(event, WW_EVENT_LOSS, WW_TIMELESS, ww_cpu_number(cpu));
    event->loss.count = count;
    return true;
}
