/* latency as text: the layout of perf sched latency, with further columns on its right. */
#include "base/text.h"
#include "report/latency/latency.h"

#include <inttypes.h>

static void print_rule(struct ww_out *out, size_t length)
{
    ww_out_char(out, ' ');
    ww_out_repeat(out, '-', length);
    ww_out_char(out, '\n');
}

static void print_ms(struct ww_out *out, const char *before, int64_t ns, unsigned width,
                     const char *after)
{
    char *to = ww_put_text(ww_out_room(out, 128), before);
    ww_out_advance(out,
                   ww_put_text(ww_put_decimal(to, (uint64_t)(ns + 500) / 1000, 3, width), after));
}

static void print_part(struct ww_out *out, bool known, int64_t ns)
{
    if (known)
        print_ms(out, " | ", ns, 10, "");
    else
        ww_out_text(out, " |          -");
}

static void print_row(struct ww_out *out, const struct ww_delays *row, unsigned recorded)
{
    enum { TASK_WIDTH = 21 };
    const struct ww_histogram *all = &row->all;
    char id[32];
    if (row->threads > 1)
        snprintf(id, sizeof id, ":(%" PRIu32 ")", row->threads);
    else
        snprintf(id, sizeof id, ":%" PRId64, row->thread->tid);
    ww_out_text(out, "  ");
    size_t width = ww_out_name(out, row->name ? row->name : "?") + strlen(id);
    ww_out_text(out, id);
    ww_out_repeat(out, ' ', TASK_WIDTH - WW_MIN(width, TASK_WIDTH));
    print_ms(out, " |", row->runtime, 11, " ms |");
    ww_out_printf(out, "%9" PRId64, all->count);
    print_ms(out, " | avg:", all->total / all->count, 8, " ms");
    print_ms(out, " | max:", all->max, 8, " ms");
    ww_out_printf(out, " | max start: %12s s | max end: %12s s", ww_say_time(row->max_start).text,
                  ww_say_time(row->max_start + all->max).text);
    print_ms(out, " |", ww_histogram_percentile(all, 50), 8, "");
    print_ms(out, " |", ww_histogram_percentile(all, 90), 8, "");
    print_ms(out, " |", ww_histogram_percentile(all, 99), 8, "");
    print_part(out, (recorded & WW_RECORDED_WAKEUPS) || all->count > row->preempt_count,
               all->total - row->preempt_total);
    print_part(out, recorded & WW_RECORDED_PREEMPTIONS, row->preempt_total);
    ww_out_char(out, '\n');
}

void ww_print_latency(struct ww_job *job, const struct ww_delays *rows, size_t count)
{
    enum { FULL_RULE = 195 };
    struct ww_out *out = job->out;
    int64_t runtime = 0;
    int64_t delays = 0;
    ww_out_char(out, '\n');
    print_rule(out, FULL_RULE);
    ww_out_text(
        out, "  Task                  |   Runtime ms  |  Count   | Avg delay ms    | Max delay ms  "
             "  | Max delay start           "
             "| Max delay end           |  p50 ms |  p90 ms |  p99 ms | Wake-up ms | Preempt ms\n");
    print_rule(out, FULL_RULE);
    for (size_t i = 0; i < count; i++) {
        print_row(out, &rows[i], job->trace->facts.recorded);
        runtime += rows[i].runtime;
        delays += rows[i].all.count;
    }
    print_rule(out, 113);
    print_ms(out, "  TOTAL:                |", runtime, 11, " ms |");
    ww_out_printf(out, "%9" PRId64 " |\n", delays);
    print_rule(out, 51);
    ww_out_char(out, '\n');
}

void ww_print_delay_bins(struct ww_out *out, const struct ww_delay_bins *bins)
{
    enum { BAR_WIDTH = 50 };
    int64_t most = 1;
    for (unsigned bin = 0; bin < WW_DELAY_BINS; bin++)
        most = WW_MAX(most, bins->counts[bin]);
    ww_out_text(out, "  Delay from       Count\n");
    for (unsigned bin = 0; bin < WW_DELAY_BINS; bin++) {
        int64_t count = bins->counts[bin];
        ww_out_printf(out, "  %10s  %10" PRId64 "%s",
                      ww_say_duration(ww_delay_bin_floor(bins, bin)).text, count,
                      count ? "  " : "");
        ww_out_repeat(out, '#', (size_t)((count * BAR_WIDTH + most - 1) / most));
        ww_out_char(out, '\n');
    }
}
