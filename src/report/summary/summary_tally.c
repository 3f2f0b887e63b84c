/* The memory of the summary's steps. */
#include "report/summary/summary.h"

void ww_summary_fail(struct ww_summary *summary)
{
    summary->out_of_memory = true;
    ww_trace_fail(summary->job->trace, ww_error_no_memory());
}

struct ww_tally *ww_tally_add(struct ww_summary *summary, struct ww_tallies *tallies,
                              uint32_t index)
{
    bool moves = tallies->list.count == tallies->list.capacity;
    if (!WW_VEC_REACH(&tallies->by_index, index) ||
        !WW_VEC_PUSH(&tallies->list, (struct ww_tally){.index = index})) {
        ww_summary_fail(summary);
        return &summary->spare;
    }
    for (size_t i = moves ? 0 : tallies->list.count - 1; i < tallies->list.count; i++)
        tallies->by_index.items[tallies->list.items[i].index] = &tallies->list.items[i];
    return tallies->by_index.items[index];
}

static void empty(struct ww_tallies *tallies)
{
    for (size_t i = 0; i < tallies->list.count; i++)
        tallies->by_index.items[tallies->list.items[i].index] = NULL;
    tallies->list.count = 0;
}

void ww_step_reset(struct ww_step *step, struct ww_window window)
{
    empty(&step->cpus);
    empty(&step->processes);
    empty(&step->threads);
    step->power.count = 0;
    *step = (struct ww_step){.window = window,
                             .horizon = WW_NONE,
                             .cpus = step->cpus,
                             .processes = step->processes,
                             .threads = step->threads,
                             .power = step->power};
}

void ww_summary_release(struct ww_summary *summary)
{
    for (struct ww_step *step = summary->steps; step < summary->steps + WW_HELD_STEPS; step++) {
        struct ww_tallies *all[] = {&step->cpus, &step->processes, &step->threads};
        for (size_t i = 0; i < WW_LENGTH(all); i++) {
            free(all[i]->list.items);
            free(all[i]->by_index.items);
        }
        free(step->power.items);
    }
    free(summary->cpus.items);
    free(summary->open_sums.items);
    ww_map_deinit(&summary->open_sum_numbers);
    free(summary->covers.all.items);
    free(summary->covers.listed.items);
    free(summary->covers.queue);
    ww_queue_watch_deinit(&summary->watch);
    free(summary->crowds.list.items);
    free(summary->crowds.members.items);
    ww_map_deinit(&summary->crowds.numbers);
    *summary = (struct ww_summary){.job = summary->job,
                                   .levels = summary->levels,
                                   .sort = summary->sort,
                                   .length = summary->length,
                                   .limit = summary->limit,
                                   .stepping = summary->stepping};
}
