/* Matches the threads of two traces by the stems of their names. */
#include "report/diff/diff.h"

static const char *keep(struct ww_diff *diff, const char *text)
{
    return ww_names_text(&diff->texts, ww_names_add_string(&diff->texts, text));
}

static const char *stem_of(struct ww_diff *diff, const char *name)
{
    return keep(diff, name ? ww_pool_stem(name).text : "(unnamed)");
}

const char *ww_diff_label(struct ww_diff *diff, const char *name)
{
    const char *stem = stem_of(diff, name);
    uint64_t label = ww_map_get(&diff->labels, (uintptr_t)stem);
    return label ? (const char *)(uintptr_t)label : stem;
}

static struct ww_error *note_labels(struct ww_diff *diff, const struct ww_diff_side *side)
{
    for (size_t i = 1; i < side->run.timeline.lines.count; i++) {
        const char *name = ww_timeline_name(&side->run.timeline, i);
        uintptr_t stem = (uintptr_t)stem_of(diff, name);
        uintptr_t label = name ? (uintptr_t)keep(diff, ww_say_name(name).text) : stem;
        WW_TRY(ww_error_take(&diff->texts.error));
        uint64_t known = ww_map_get(&diff->labels, stem);
        if (!ww_map_put(&diff->labels, stem, known && known != label ? stem : label))
            return ww_error_no_memory();
    }
    return NULL;
}

static bool takes_part(const struct ww_diff *diff, const struct ww_diff_side *side, size_t thread)
{
    return ww_measured_run_has(&side->run, thread) &&
           ww_choice_has_thread(&diff->job->choice, &side->trace->names,
                                ww_timeline_thread(&side->run.timeline, thread));
}

static const char *process_of(const struct ww_diff_side *side, size_t thread)
{
    return ww_process_name(&side->trace->names,
                           ww_timeline_thread(&side->run.timeline, thread)->process);
}

/* Some formats do not say to which process a thread belongs. Its name then has to do. */
static struct ww_error *note_homeless(struct ww_diff *diff, const struct ww_diff_side *side,
                                      struct ww_map *homeless)
{
    for (size_t i = 1; i < side->run.timeline.lines.count; i++) {
        if (!takes_part(diff, side, i) || process_of(side, i))
            continue;
        const char *name = ww_diff_label(diff, ww_timeline_name(&side->run.timeline, i));
        if (!ww_map_put(homeless, (uintptr_t)name, 1))
            return ww_error_no_memory();
    }
    return NULL;
}

/* NULL without memory. */
static struct ww_pool *pool_of(struct ww_diff *diff, const struct ww_diff_side *side, size_t thread,
                               const struct ww_map *homeless, struct ww_map *places)
{
    struct ww_pool pool = {.name =
                               ww_diff_label(diff, ww_timeline_name(&side->run.timeline, thread))};
    if (!ww_map_get(homeless, (uintptr_t)pool.name))
        pool.process = ww_diff_label(diff, process_of(side, thread));
    uint64_t key = ww_hash_add((uintptr_t)pool.name, (uintptr_t)pool.process);
    if (diff->texts.error ||
        (!ww_map_get(places, key) &&
         !(WW_VEC_PUSH(&diff->pools, pool) && ww_map_put(places, key, diff->pools.count))))
        return NULL;
    return &diff->pools.items[ww_map_get(places, key) - 1];
}

static struct ww_error *add_side(struct ww_diff *diff, int which, const struct ww_map *homeless,
                                 struct ww_map *places)
{
    struct ww_diff_side *side = &diff->sides[which];
    if (!WW_VEC_REACH(&side->next_of_pool, side->run.timeline.lines.count))
        return ww_error_no_memory();
    for (uint32_t i = 1; i < side->run.timeline.lines.count; i++) {
        if (!takes_part(diff, side, i))
            continue;
        struct ww_pool *pool = pool_of(diff, side, i, homeless, places);
        if (!pool || !ww_figures_merge(&pool->sides[which].figures, &side->run.figures.items[i]))
            return ww_error_no_memory();
        struct ww_pool_side *sum = &pool->sides[which];
        side->next_of_pool.items[i] = sum->first_thread;
        sum->first_thread = i;
        sum->threads++;
        WW_TRY(ww_find_stalls(&side->finder, i));
        if (side->finder.stalls.count)
            sum->stalled_ns += ww_worst_of_stalls(&side->finder).total_ns;
    }
    return NULL;
}

struct ww_error *ww_diff_find_pools(struct ww_diff *diff)
{
    struct ww_map homeless = {0};
    struct ww_map places = {0};
    struct ww_error *error = NULL;
    for (int which = 0; !error && which < WW_SIDES; which++)
        error = note_labels(diff, &diff->sides[which]);
    for (int which = 0; !error && which < WW_SIDES; which++)
        error = note_homeless(diff, &diff->sides[which], &homeless);
    for (int which = 0; !error && which < WW_SIDES; which++)
        error = add_side(diff, which, &homeless, &places);
    ww_map_deinit(&homeless);
    ww_map_deinit(&places);
    return error;
}
