/* Compares where the time of a pool's stalls went: by site, by object and by culprit. */
#include "report/diff/diff.h"

static const char *keep(struct ww_diff *diff, const char *text)
{
    return text && *text ? ww_names_text(&diff->texts, ww_names_add_string(&diff->texts, text))
                         : NULL;
}

/* What a wait was on, in words that stay the same from run to run: ports and addresses do not. */
static const char *say_subject(struct ww_diff *diff, struct ww_waits *waits,
                               const struct ww_wait *wait)
{
    struct ww_wait_texts texts = ww_describe_wait(waits, wait);
    const struct ww_object *object =
        ww_object_at(&waits->timeline->tables->objects, ww_wait_object(waits->timeline, wait));
    struct ww_sentence words = {0};
    if (!(diff->recorded & WW_RECORDED_CALLS))
        return NULL;
    if (wait->kind == WW_KIND_CALL)
        ww_sentence_add(&words, "a reply");
    else if (wait->kind == WW_KIND_LOCK)
        ww_sentence_add(&words, "%s", ww_say_lock(waits, wait).text);
    else if (wait->kind == WW_KIND_ROOM)
        ww_sentence_add(&words, "a full %s",
                        object ? ww_object_kind_name(object->kind) : "pipe or socket");
    else if (texts.call && object && object->kind == WW_OBJECT_FILE)
        ww_sentence_add(
            &words, "%s on %s", ww_say_name(texts.call).text,
            ww_pool_stem(strrchr(texts.object, '/') ? strrchr(texts.object, '/') + 1 : texts.object)
                .text);
    return keep(diff, words.text);
}

static const char *say_function(struct ww_diff *diff, const struct ww_timeline *timeline,
                                ww_name function)
{
    return diff->recorded & WW_RECORDED_STACKS
               ? keep(diff, ww_say_function(timeline, function).text)
               : NULL;
}

/* `is_direct` says that the chain's last thread is the one that the wait was for. */
static const char *joint_of(const struct ww_wait *wait, bool is_direct)
{
    if (is_direct && wait->kind == WW_KIND_CALL)
        return "from";
    return is_direct && wait->kind == WW_KIND_LOCK ? "held by" : "because of";
}

/* Adds the explainer's account, which stands for `count` waits like `wait` of `total_ns` in all.
 * `numbers` leads to `changes`. */
static struct ww_error *add_account(struct ww_diff *diff, int which, const struct ww_wait *wait,
                                    int64_t count, int64_t total_ns, struct ww_map *numbers)
{
    struct ww_explainer *explainer = &diff->sides[which].explainer;
    const struct ww_account *account = &explainer->account;
    const struct ww_timeline *timeline = &explainer->timeline;
    double scale = (double)total_ns / (double)ww_account_total(account);
    struct ww_change cause = {
        .measure = WW_MEASURE_CAUSE,
        .on = say_subject(diff, &explainer->waits, wait),
        .code = say_function(diff, timeline,
                             wait->kind == WW_KIND_CPU
                                 ? 0
                                 : ww_read_stack(&explainer->waits.stacks,
                                                 ww_wait_detail(timeline, wait)->site.stack)
                                       .code)};
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        cause.cause = charge->cause;
        cause.through =
            charge->link
                ? ww_diff_label(diff, ww_timeline_name(timeline, ww_charge_thread(account, charge)))
                : NULL;
        cause.never_ends = charge->cause == WW_CAUSE_UNKNOWN && charge->wait.open;
        cause.joint = joint_of(wait, account->links.items[charge->link].length == 2);
        cause.by = charge->by ? ww_diff_label(diff, ww_timeline_name(timeline, charge->by)) : NULL;
        uint64_t key =
            ww_hash_add(ww_hash_add((uintptr_t)cause.through, (uintptr_t)cause.by), cause.cause);
        key = ww_hash_add(ww_hash_add(key, (uintptr_t)cause.on),
                          (uintptr_t)cause.code + cause.never_ends);
        if (!ww_map_get(numbers, key) &&
            !(WW_VEC_PUSH(&diff->changes, cause) && ww_map_put(numbers, key, diff->changes.count)))
            return ww_error_no_memory();
        struct ww_change *sum = &diff->changes.items[ww_map_get(numbers, key) - 1];
        int64_t ns = (int64_t)((double)charge->ns * scale + 0.5);
        if (charge->link && ns > sum->longest) {
            sum->longest = ns;
            sum->by_code = say_function(diff, timeline, ww_charge_code(account, charge).function);
        }
        sum->values[which] += ns;
        sum->counts[which] += i ? 0 : count;
    }
    return ww_error_take(&diff->texts.error);
}

/* Takes all waits for a CPU, and of the other waits those that are stalls. */
static struct ww_error *add_thread(struct ww_diff *diff, int which, size_t thread,
                                   struct ww_map *numbers)
{
    struct ww_explainer *explainer = &diff->sides[which].explainer;
    struct ww_stall_finder *finder = &explainer->finder;
    const struct ww_thread_track *track = &explainer->timeline.tracks.items[thread];
    struct ww_index_range range = ww_track_range(track, explainer->timeline.window);
    const struct ww_wait queued = {.thread = (uint32_t)thread, .kind = WW_KIND_CPU};
    for (size_t i = range.first; i < range.after; i++) {
        struct ww_window window = ww_track_within(track, i, explainer->timeline.window);
        if (!ww_state_in(track->intervals.items[i].state, WW_QUEUED_STATES))
            continue;
        WW_TRY(ww_attribute_time(&explainer->account, thread, window));
        WW_TRY(add_account(diff, which, &queued, 1, ww_window_length(window), numbers));
    }
    WW_TRY(ww_find_stalls(finder, thread));
    for (size_t i = 0; i < finder->groups.count; i++) {
        const struct ww_stall_group *group = &finder->groups.items[i];
        if (!group->adds_up || group->longest.kind == WW_KIND_CPU)
            continue;
        WW_TRY(ww_sample_group(finder, group));
        WW_TRY(
            ww_attribute_sample(&explainer->account, finder->sample.items, finder->sample.count));
        WW_TRY(add_account(diff, which, &group->longest, group->count,
                           ww_diff_stalled_ns(&diff->sides[which], group), numbers));
    }
    struct ww_window rest = explainer->timeline.window;
    for (size_t i = finder->stalls.count; i--;) {
        const struct ww_wait *stall = &finder->stalls.items[i];
        if (stall->kind == WW_KIND_CPU || ww_group_of_stall(finder, stall)->adds_up)
            continue;
        struct ww_wait seen = ww_diff_take_stall(*stall, &rest);
        if (!ww_wait_length(&seen))
            continue;
        WW_TRY(ww_attribute_waits(&explainer->account, &seen, 1));
        WW_TRY(add_account(diff, which, stall, 1, ww_wait_length(&seen), numbers));
    }
    return NULL;
}

static int largest_first(const void *left, const void *right)
{
    const struct ww_change *a = left;
    const struct ww_change *b = right;
    int order = WW_COMPARE(llabs(ww_change_size(b)), llabs(ww_change_size(a)));
    order = order ? order : strcmp(a->by ? a->by : "", b->by ? b->by : "");
    order = order ? order : strcmp(a->through ? a->through : "", b->through ? b->through : "");
    return order ? order : WW_COMPARE(a->cause, b->cause);
}

struct ww_error *ww_diff_add_causes(struct ww_diff *diff, const struct ww_pool *pool)
{
    size_t first = diff->changes.count;
    size_t kept = first;
    struct ww_map indices = {0};
    struct ww_error *error = NULL;
    for (int which = 0; which < WW_SIDES && (diff->recorded & WW_RECORDED_WAKEUPS); which++)
        for (uint32_t thread = pool->sides[which].first_thread; thread && !error;
             thread = diff->sides[which].next_of_pool.items[thread])
            error = add_thread(diff, which, thread, &indices);
    ww_map_deinit(&indices);
    for (size_t i = first; i < diff->changes.count; i++) {
        struct ww_change cause = diff->changes.items[i];
        for (int which = 0; which < WW_SIDES; which++) {
            cause.values[which] = ww_diff_scaled(diff, which, cause.values[which]);
            cause.counts[which] = ww_diff_scaled(diff, which, cause.counts[which]);
        }
        if (ww_change_is_above_noise(diff, &cause))
            diff->changes.items[kept++] = cause;
    }
    diff->changes.count = kept;
    if (kept > first)
        ww_sort(diff->changes.items + first, kept - first, sizeof *diff->changes.items,
                largest_first);
    return error;
}
