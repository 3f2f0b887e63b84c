/* `why` for people: the thread's time by kind and by cause, then its worst stalls. */
#include "report/why/why.h"

#include "explain/role/loop_calls.h"

#include <inttypes.h>

static void write_totals(struct ww_why *why, const uint32_t *subjects, size_t count)
{
    static const char *const labels[] = {[WW_KIND_CPU] = "CPU queue",
                                         [WW_KIND_DISK] = "disk",
                                         [WW_KIND_KERNEL] = "kernel",
                                         [WW_KIND_LOCK] = "locks",
                                         [WW_KIND_ROOM] = "full pipes or sockets",
                                         [WW_KIND_STOPPED] = "stopped",
                                         [WW_KIND_CALL] = "calls",
                                         [WW_KIND_THREAD] = "other threads",
                                         [WW_KIND_STARVED] = "starved",
                                         [WW_KIND_SPAN] = "waits in open work",
                                         [WW_KIND_UNCLASSED] = "unclassed",
                                         [WW_KIND_TIMER] = "own timers",
                                         [WW_KIND_CHILD] = "children",
                                         [WW_KIND_IDLE] = "idle"};
    const struct ww_account *account = &why->explainer.account;
    struct ww_time_by_kind time = {0};
    for (size_t i = 0; i < count; i++)
        ww_add_time_by_kind(&why->explainer.waits, subjects[i],
                            ww_timeline_life(&why->explainer.timeline, subjects[i]), &time);
    /* An uninterruptible wait for the journal or a worker is, in the end, for the disk. */
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        const struct ww_link *first = ww_first_link(account, charge->link);
        if (charge->cause != WW_CAUSE_IO ||
            (first ? first->wait : charge->wait).kind != WW_KIND_KERNEL)
            continue;
        int64_t ns = WW_MIN(charge->ns, time.ns[WW_KIND_KERNEL]);
        time.ns[WW_KIND_KERNEL] -= ns;
        time.ns[WW_KIND_DISK] += ns;
    }
    int64_t least = ww_account_total(account) / 200 + 1;
    struct ww_out *out = why->job->out;
    ww_out_printf(out, "  running %s", ww_say_duration(time.running_ns).text);
    for (size_t kind = 0; kind < WW_LENGTH(labels); kind++)
        if (time.stretched_ns[kind] >= least)
            ww_out_printf(out, " (of that, %s %s)", labels[kind],
                          ww_say_duration(time.stretched_ns[kind]).text);
    for (size_t kind = 0; kind < WW_LENGTH(labels); kind++)
        if (time.ns[kind] >= least)
            ww_out_printf(out, ", %s %s", labels[kind], ww_say_duration(time.ns[kind]).text);
    if (time.unknown_ns >= least)
        ww_out_printf(out, ", unknown %s", ww_say_duration(time.unknown_ns).text);
    ww_out_char(out, '\n');
}

/* Charges that read the same once the threads of a pool are taken together. */
struct cause {
    const struct ww_charge *longest;
    int64_t ns;
    size_t charges;
};

struct causes {
    struct cause *items;
    size_t count, capacity;
};

static int longest_first(const void *left, const void *right)
{
    const struct cause *a = left;
    const struct cause *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->longest, b->longest);
}

/* Its words would cost a walk along the whole chain. */
static uint64_t key_of_long_chain(const struct ww_account *account, const struct ww_charge *charge)
{
    struct ww_words last =
        ww_say_pool(ww_account_timeline(account), ww_charge_thread(account, charge));
    uint64_t key = ww_hash_add(ww_hash_text(last.text), charge->by);
    return ww_hash_add(key, charge->cause * 2U + charge->inferred);
}

static bool merge_causes(const struct ww_account *account, struct causes *causes)
{
    enum { MOST_MERGED = 20000 }; /* the rest are too small to matter, and words cost time */
    struct ww_map numbers = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        uint64_t key = i;
        if (account->links.items[charge->link].length > WW_LISTED_LINKS) {
            key = key_of_long_chain(account, charge);
        } else if (i < MOST_MERGED) {
            struct ww_sentence words = ww_say_cause(account, charge, true);
            key = ww_hash_add(ww_hash_bytes(words.text, words.used), charge->inferred);
        }
        uint64_t number = ww_map_get(&numbers, key);
        ok = number || (WW_VEC_PUSH(causes, (struct cause){.longest = charge}) &&
                        ww_map_put(&numbers, key, number = causes->count));
        if (ok) {
            causes->items[number - 1].ns += charge->ns;
            causes->items[number - 1].charges++;
        }
    }
    ww_map_deinit(&numbers);
    WW_VEC_SORT(causes, longest_first);
    return ok;
}

static struct ww_error *write_causes(const struct ww_why *why)
{
    const struct ww_account *account = &why->explainer.account;
    struct ww_out *out = why->job->out;
    struct causes causes = {0};
    bool ok = merge_causes(account, &causes);
    int64_t rest = ww_account_total(account);
    double percent = 100 / (double)rest;
    size_t shown = 0;
    /* Unless all are asked for, a cause under a thousandth of the time is not worth its line. */
    for (; ok && shown < causes.count &&
           (!why->limit ||
            (shown < (size_t)why->limit && (double)causes.items[shown].ns * percent >= 0.1));
         shown++) {
        const struct cause *cause = &causes.items[shown];
        ww_out_printf(out, "%11s %5.1f%%  %s%s\n", ww_say_duration(cause->ns).text,
                      (double)cause->ns * percent,
                      ww_say_cause(account, cause->longest, cause->charges > 1).text,
                      cause->longest->inferred ? " (inferred)" : "");
        rest -= cause->ns;
    }
    if (ok && rest)
        ww_out_printf(out, "%11s %5.1f%%  %zu smaller cause%s; --limit 0 lists all\n",
                      ww_say_duration(rest).text, (double)rest * percent, causes.count - shown,
                      causes.count - shown == 1 ? "" : "s");
    free(causes.items);
    ww_write_doubt(out, &why->explainer.timeline, ww_account_total(account), account->inferred_ns,
                   account->unknown_ns);
    return ok ? NULL : ww_error_no_memory();
}

static struct ww_error *write_stall(struct ww_why *why, const struct ww_worst_stall *worst)
{
    const struct ww_job *job = why->job;
    const struct ww_account *account = &why->explainer.account;
    const struct ww_stall_group *group = &worst->group;
    const struct ww_wait *stall = &group->longest;
    struct ww_finding finding;
    WW_TRY(ww_explain_group(&why->explainer, group, &finding));
    ww_out_printf(job->out, "\n%s%s waited %s%s ", ww_job_color(job, "\033[1m"),
                  ww_say_thread_fully(&why->explainer.timeline, stall->thread, stall->start).text,
                  stall->open && !group->adds_up ? "at least " : "",
                  ww_say_duration(ww_group_headline(group)).text);
    if (group->adds_up)
        ww_out_text(job->out, "in all");
    else
        ww_out_printf(job->out, "at %s", ww_say_time(stall->start).text);
    ww_out_printf(job->out, "%s: %s\n", ww_job_color(job, "\033[0m"),
                  ww_say_finding(account, &finding, worst).text);
    WW_TRY(ww_why_write_tree(why, &finding, ww_group_headline(group)));
    const char *advice = ww_advise_on_finding(account, &finding, worst);
    if (advice && advice != why->advice)
        ww_out_printf(job->out, "  What usually helps: %s.\n", why->advice = advice);
    return NULL;
}

/* The worst stall comes first, then those of many short waits, then the longest of the rest. */
static struct ww_error *write_stalls(struct ww_why *why)
{
    struct ww_stall_finder *finder = &why->explainer.finder;
    struct ww_worst_stall worst = ww_worst_of_stalls(finder);
    int64_t drawn = 0;
    WW_TRY(worst.group.adds_up ? NULL : ww_find_recurrences(&why->explainer, &worst));
    WW_TRY(drawn++ < why->tree_limit ? write_stall(why, &worst) : NULL);
    for (size_t i = 0; i < finder->groups.count && drawn < why->tree_limit; i++) {
        struct ww_worst_stall other = ww_summarise_group(finder, &finder->groups.items[i]);
        if (other.group.adds_up && other.group.key != worst.group.key && ++drawn)
            WW_TRY(write_stall(why, &other));
    }
    WW_VEC_SORT(&finder->stalls, ww_longest_wait_first);
    for (size_t i = 0; i < finder->stalls.count && drawn < why->tree_limit; i++) {
        struct ww_worst_stall single = {.group.longest = finder->stalls.items[i],
                                        .period = WW_NONE};
        if ((worst.group.adds_up ||
             ww_longest_wait_first(&single.group.longest, &worst.group.longest)) &&
            ++drawn)
            WW_TRY(write_stall(why, &single));
    }
    if ((int64_t)finder->stalls.count > why->tree_limit)
        ww_out_printf(why->job->out,
                      "\n%" PRId64 " stalls took %s in all; --stalls N draws more.\n", worst.count,
                      ww_say_duration(worst.total_ns).text);
    return NULL;
}

static struct ww_error *write_no_stall(struct ww_why *why)
{
    const struct ww_stall_finder *finder = &why->explainer.finder;
    struct ww_worst_stall unclassed = {.group.longest = finder->unclassed, .period = WW_NONE};
    bool in_doubt = ww_wait_length(&finder->unclassed);
    ww_out_printf(why->job->out, "No stall of %s or more%s.\n",
                  ww_say_duration(finder->rule.shortest).text,
                  in_doubt ? " is certain. This wait may or may not be idleness" : "");
    return in_doubt ? write_stall(why, &unclassed) : NULL;
}

/* Finds the one of a pool that came to most harm, whose stalls then stand for the pool's. */
static struct ww_error *find_most_harmed(struct ww_why *why, const uint32_t *subjects, size_t count,
                                         uint32_t *worst)
{
    struct ww_stall_finder *finder = &why->explainer.finder;
    int64_t most = 0;
    size_t stalled = 0;
    for (size_t i = 0; i < count; i++) {
        WW_TRY(ww_find_stalls(finder, subjects[i]));
        int64_t harm = finder->groups.count ? ww_worst_of_stalls(finder).harm : 0;
        stalled += harm != 0;
        *worst = harm > most ? subjects[i] : *worst;
        most = WW_MAX(most, harm);
    }
    if (stalled)
        ww_out_printf(
            why->job->out,
            "%zu of them stalled. These are the worst one's stalls; --tid shows another's.\n",
            stalled);
    return NULL;
}

static bool has_window(const struct ww_job *job)
{
    return job->trace_options.window.start || job->trace_options.window.end;
}

bool ww_why_finds_one_wait(struct ww_why *why, uint32_t thread, struct ww_wait *wait)
{
    return has_window(why->job) && !why->span_count &&
           ww_wait_spanning(&why->explainer.waits, thread, why->explainer.timeline.window, wait);
}

struct ww_error *ww_why_attribute_thread(struct ww_why *why, uint32_t thread)
{
    struct ww_explainer *explainer = &why->explainer;
    struct ww_wait wait;
    return ww_why_finds_one_wait(why, thread, &wait)
               ? ww_attribute_waits(&explainer->account, &wait, 1)
               : ww_attribute_time(&explainer->account, thread,
                                   ww_timeline_life(&explainer->timeline, thread));
}

struct ww_error *ww_why_write_text(struct ww_why *why, const uint32_t *subjects, size_t count)
{
    const struct ww_job *job = why->job;
    const struct ww_timeline *timeline = &why->explainer.timeline;
    struct ww_stall_finder *finder = &why->explainer.finder;
    struct ww_stall_rule rule = finder->rule;
    struct ww_window window = why->explainer.account.window;
    uint32_t subject = *subjects;
    if (why->span_count) {
        ww_out_name(job->out, why->span);
        ww_out_printf(job->out, ", the slowest of %" PRIu64 ", on ", why->span_count);
        if (!ww_job_option(job, "min"))
            finder->rule.shortest = WW_MIN(rule.shortest, ww_window_length(window) / 10 + 1);
    }
    if (count > 1)
        ww_out_printf(job->out, "%s%s, %zu threads summed", ww_say_pool(timeline, subject).text,
                      ww_say_home(&why->explainer.waits, subject).text, count);
    ww_out_printf(
        job->out, "%s%s: %s from %s\n",
        count > 1 ? "" : ww_say_thread_fully(timeline, subject, window.end).text,
        count > 1 ? ""
                  : ww_say_container(timeline, ww_timeline_thread(timeline, subject)->cgroup).text,
        ww_say_duration(ww_window_length(window)).text, ww_say_time(window.start).text);
    write_totals(why, subjects, count);
    WW_TRY(write_causes(why));
    struct ww_worst_stall one = {.period = WW_NONE};
    if (count == 1 && why->tree_limit && ww_why_finds_one_wait(why, subject, &one.group.longest))
        return write_stall(why, &one);
    WW_TRY(count > 1 ? find_most_harmed(why, subjects, count, &subject) : NULL);
    WW_TRY(ww_find_stalls(finder, subject));
    /* A window around one wait says that this wait is meant, whatever its kind. */
    struct ww_index_range range = ww_track_range(&timeline->tracks.items[subject], window);
    if (!finder->groups.count && range.after - range.first < 8 && has_window(job)) {
        finder->rule.every_wait = true;
        WW_TRY(ww_find_stalls(finder, subject));
    }
    struct ww_error *error = finder->groups.count ? write_stalls(why) : write_no_stall(why);
    finder->rule = rule;
    return error;
}
