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
    for (size_t i = 1; i < side->explainer.timeline.tracks.count; i++) {
        const char *name = ww_timeline_name(&side->explainer.timeline, i);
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
    return ww_timeline_shows(&side->explainer.timeline, thread) &&
           ww_choice_has_thread(&diff->job->choice, &side->trace->tables,
                                ww_timeline_thread(&side->explainer.timeline, thread));
}

static const char *process_of(const struct ww_diff_side *side, size_t thread)
{
    return ww_process_name(&side->trace->tables.names,
                           ww_timeline_thread(&side->explainer.timeline, thread)->process);
}

/* What is known of a name: the sides that have it, and whether in one process or in none. */
enum { IN_A = 1 << WW_BEFORE, IN_B = 1 << WW_AFTER, IN_SAME_PROCESS = 4, HOMELESS = 8 };

static struct ww_error *note_homes(struct ww_diff *diff, int which, struct ww_map *homes)
{
    const struct ww_diff_side *side = &diff->sides[which];
    for (size_t i = 1; i < side->explainer.timeline.tracks.count; i++) {
        if (!takes_part(diff, side, i))
            continue;
        uintptr_t name =
            (uintptr_t)ww_diff_label(diff, ww_timeline_name(&side->explainer.timeline, i));
        uint64_t pair = ww_hash_add(name, (uintptr_t)ww_diff_label(diff, process_of(side, i)));
        uint64_t sides = ww_map_get(homes, pair) | 1U << which;
        uint64_t known = ww_map_get(homes, name) | 1U << which |
                         (sides == (IN_A | IN_B) ? IN_SAME_PROCESS : 0) |
                         (process_of(side, i) ? 0 : HOMELESS);
        if (!ww_map_put(homes, pair, sides) || !ww_map_put(homes, name, known))
            return ww_error_no_memory();
    }
    return NULL;
}

/* Some formats do not say to which process a thread belongs, and two may name it differently. */
static bool name_has_to_do(const struct ww_diff *diff, uint64_t known)
{
    return (known & HOMELESS) ||
           (known == (IN_A | IN_B) && strcmp(diff->sides[WW_BEFORE].trace->facts.format,
                                             diff->sides[WW_AFTER].trace->facts.format) != 0);
}

/* NULL without memory. */
static struct ww_pool *pool_of(struct ww_diff *diff, const struct ww_diff_side *side, size_t thread,
                               const struct ww_map *homes, struct ww_map *indices)
{
    struct ww_pool pool = {
        .name = ww_diff_label(diff, ww_timeline_name(&side->explainer.timeline, thread))};
    if (!name_has_to_do(diff, ww_map_get(homes, (uintptr_t)pool.name)))
        pool.process = ww_diff_label(diff, process_of(side, thread));
    uint64_t key = ww_hash_add((uintptr_t)pool.name, (uintptr_t)pool.process);
    if (diff->texts.error ||
        (!ww_map_get(indices, key) &&
         !(WW_VEC_PUSH(&diff->pools, pool) && ww_map_put(indices, key, diff->pools.count))))
        return NULL;
    return &diff->pools.items[ww_map_get(indices, key) - 1];
}

struct ww_wait ww_diff_take_stall(struct ww_wait stall, struct ww_window *rest)
{
    stall.start = WW_MAX(stall.start, rest->start);
    stall.end = WW_MAX(WW_MIN(stall.end, rest->end), stall.start);
    rest->end = WW_MIN(rest->end, stall.start);
    return stall;
}

int64_t ww_diff_stalled_ns(const struct ww_diff_side *side, const struct ww_stall_group *group)
{
    const struct ww_stall_finder *finder = &side->explainer.finder;
    struct ww_window life =
        ww_timeline_life(&side->explainer.timeline, finder->groups.items->longest.thread);
    int64_t ns = 0;
    for (size_t i = 0; i < finder->groups.count; i++) {
        const struct ww_stall_group *other = &finder->groups.items[i];
        ns += other->counts_short && (!group || other == group) ? other->short_total_ns : 0;
    }
    struct ww_window rest = life;
    for (size_t i = finder->stalls.count; i--;) {
        const struct ww_wait *stall = &finder->stalls.items[i];
        if (group && ww_group_of_stall(finder, stall) != group)
            continue;
        struct ww_wait counted = ww_diff_take_stall(*stall, &rest);
        ns += ww_wait_length(&counted);
    }
    return WW_MIN(ns, ww_window_length(life));
}

static struct ww_error *add_side(struct ww_diff *diff, int which, const struct ww_map *homes,
                                 struct ww_map *indices)
{
    struct ww_diff_side *side = &diff->sides[which];
    if (!WW_VEC_REACH(&side->next_of_pool, side->explainer.timeline.tracks.count))
        return ww_error_no_memory();
    for (uint32_t i = 1; i < side->explainer.timeline.tracks.count; i++) {
        if (!takes_part(diff, side, i))
            continue;
        struct ww_pool *pool = pool_of(diff, side, i, homes, indices);
        if (!pool || !ww_figures_merge(&pool->sides[which].figures, &side->figures.items[i]))
            return ww_error_no_memory();
        struct ww_pool_side *sum = &pool->sides[which];
        side->next_of_pool.items[i] = sum->first_thread;
        sum->first_thread = i;
        sum->threads++;
        WW_TRY(ww_find_stalls(&side->explainer.finder, i));
        sum->calls += side->explainer.finder.calls;
        if (side->explainer.finder.groups.count)
            sum->stalled_ns += ww_diff_stalled_ns(side, NULL);
    }
    return NULL;
}

struct ww_error *ww_diff_find_pools(struct ww_diff *diff)
{
    struct ww_map homes = {0};
    struct ww_map indices = {0};
    struct ww_error *error = NULL;
    for (int which = 0; !error && which < WW_SIDES; which++)
        error = note_labels(diff, &diff->sides[which]);
    for (int which = 0; !error && which < WW_SIDES; which++)
        error = note_homes(diff, which, &homes);
    for (int which = 0; !error && which < WW_SIDES; which++)
        error = add_side(diff, which, &homes, &indices);
    ww_map_deinit(&homes);
    ww_map_deinit(&indices);
    return error;
}
