/* Says who held the CPU. */
#include "explain/sentence.h"

#include <inttypes.h>

enum { ROOM = 64 }; /* for pools */

/* The threads of one pool that held the CPU. */
struct holders {
    struct ww_words stem;
    uint32_t first;
    bool several, one_name;
    int64_t ns;
};

static int most_first(const void *left, const void *right)
{
    const struct holders *a = left;
    const struct holders *b = right;
    return a->ns != b->ns ? WW_COMPARE(b->ns, a->ns) : WW_COMPARE(a->first, b->first);
}

/* The index of the thread's pool, or `count`. Equal names spare the work of finding the stem. */
static size_t find_pool(const struct ww_timeline *timeline, uint32_t thread,
                        const struct holders *pools, size_t count)
{
    const char *name = ww_timeline_name(timeline, thread);
    for (size_t at = 0; name && at < count; at++)
        if (name == ww_timeline_name(timeline, pools[at].first))
            return at;
    struct ww_words stem = ww_say_pool(timeline, thread);
    size_t at = 0;
    while (at < count && strcmp(pools[at].stem.text, stem.text) != 0)
        at++;
    return at;
}

/* Returns how many pools there are, of which those past `room` are left out. */
static size_t gather_holders(const struct ww_account *account, struct holders *pools, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < account->charges.count; i++) {
        const struct ww_charge *charge = &account->charges.items[i];
        if (charge->link || charge->cause != WW_CAUSE_CPU)
            continue;
        const char *name = ww_timeline_name(ww_account_timeline(account), charge->by);
        size_t at = find_pool(ww_account_timeline(account), charge->by, pools, count);
        if (at == room)
            continue;
        if (at == count)
            pools[count++] = (struct holders){ww_say_pool(ww_account_timeline(account), charge->by),
                                              charge->by, false, true, 0};
        pools[at].several |= pools[at].first != charge->by;
        pools[at].one_name &=
            name == ww_timeline_name(ww_account_timeline(account), pools[at].first);
        pools[at].ns += charge->ns;
    }
    ww_sort(pools, count, sizeof *pools, most_first);
    return count;
}

uint32_t ww_contention_leader(const struct ww_account *account)
{
    struct holders pools[ROOM];
    return gather_holders(account, pools, ROOM) ? pools->first : 0;
}

/* A neighbour in another cgroup is named by its container or unit. */
static void add_home(struct ww_sentence *sentence, const struct ww_account *account,
                     uint32_t holder)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    uint32_t cgroup = ww_timeline_thread(timeline, holder)->cgroup;
    const char *path = ww_cgroup_path(&timeline->tables->objects, cgroup);
    const char *own =
        ww_cgroup_path(&timeline->tables->objects,
                       ww_timeline_thread(timeline, account->links.items->thread)->cgroup);
    if (path && path != own && strcmp(path, "/") != 0)
        ww_sentence_add(sentence, " of %s", ww_say_cgroup(timeline, cgroup).text);
}

double ww_contention_idle_cpus(const struct ww_account *account, const struct ww_finding *finding)
{
    const struct ww_charge *main = finding->main;
    bool is_one_wait = ww_account_total(account) == ww_window_length(account->window);
    return ww_timeline_idle_cpus(
        ww_account_timeline(account),
        is_one_wait ? account->window
                    : (struct ww_window){main->longest_start, main->longest_start + main->longest});
}

void ww_say_contention(struct ww_sentence *sentence, const struct ww_account *account,
                       const struct ww_finding *finding)
{
    enum { NAMED = 3 };
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct holders pools[ROOM];
    size_t count = gather_holders(account, pools, ROOM);
    size_t named = 1;
    int64_t length = ww_account_total(account);
    while (named < WW_MIN(count, NAMED) && pools[named].ns >= length / 10)
        named++;
    bool is_one_wait = length == ww_window_length(account->window);
    ww_sentence_add(sentence, "CPU %u taken by ", finding->main->cpu);
    for (size_t i = 0; i < WW_MIN(named, count); i++) {
        struct ww_words name =
            pools[i].one_name ? ww_say_thread(timeline, pools[i].first) : pools[i].stem;
        ww_sentence_add(sentence, "%s%s%s",
                        !i               ? ""
                        : i + 1 == named ? " and "
                                         : ", ",
                        name.text, pools[i].several && pools[i].one_name ? " threads" : "");
        if (!pools[i].several && ww_timeline_name(timeline, pools[i].first) &&
            ww_timeline_name(timeline, pools[i].first) ==
                ww_timeline_name(timeline, account->links.items->thread))
            ww_sentence_add(sentence, " %" PRId64,
                            ww_timeline_thread(timeline, pools[i].first)->tid);
        add_home(sentence, account, pools[i].first);
        if (pools[i].ns < length - length / 20 && is_one_wait)
            ww_sentence_add(sentence, " (%s)", ww_say_duration(pools[i].ns).text);
        if (pools[i].first == finding->by && finding->by_code.function)
            ww_sentence_add(sentence, " running %s",
                            ww_say_function(timeline, finding->by_code.function).text);
    }
    int idle = (int)(ww_contention_idle_cpus(account, finding) + 0.5);
    if (idle)
        ww_sentence_add(sentence, ", while %d CPU%s idle", idle, idle == 1 ? " was" : "s were");
}
