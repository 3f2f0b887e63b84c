/* Says who held the CPU. */
#include "explain/wording/sentence.h"

#include <inttypes.h>

/* A neighbour in another cgroup is named by its container or unit. */
static void add_home(struct ww_sentence *sentence, const struct ww_account *account,
                     uint32_t holder)
{
    const struct ww_timeline *timeline = ww_account_timeline(account);
    uint32_t victim = account->links.items->thread;
    uint32_t cgroup = ww_timeline_thread(timeline, holder)->cgroup;
    const char *path = ww_cgroup_path(&timeline->tables->objects, cgroup);
    const char *own =
        ww_cgroup_path(&timeline->tables->objects, ww_timeline_thread(timeline, victim)->cgroup);
    if (ww_either_is_in_container(timeline, holder, victim))
        ww_sentence_add(sentence, "%s", ww_say_home_beside(timeline, holder, victim).text);
    else if (path && path != own && strcmp(path, "/") != 0)
        ww_sentence_add(sentence, " of %s", ww_say_cgroup(timeline, cgroup).text);
}

void ww_say_contention(struct ww_sentence *sentence, const struct ww_account *account,
                       const struct ww_finding *finding)
{
    enum { NAMED = 3 };
    const struct ww_timeline *timeline = ww_account_timeline(account);
    struct ww_cpu_holders pools[WW_MOST_HOLDING_POOLS];
    size_t count = ww_find_cpu_holders(account, pools);
    size_t named = 1;
    int64_t length = ww_account_total(account);
    while (named < WW_MIN(count, NAMED) && pools[named].ns >= length / 10)
        named++;
    bool is_one_wait = length == ww_window_length(account->window);
    bool is_own = ww_pool_of(account, ww_charge_thread(account, finding->main)) ==
                  ww_pool_of(account, account->links.items->thread);
    if (!is_own)
        ww_sentence_add(sentence, "waited for %s, whose ",
                        ww_say_thread_beside(timeline, ww_charge_thread(account, finding->main),
                                             account->links.items->thread)
                            .text);
    ww_sentence_add(sentence, "CPU %u %staken by ", finding->main->cpu, is_own ? "" : "was ");
    for (size_t i = 0; i < WW_MIN(named, count); i++) {
        struct ww_words name = pools[i].one_name ? ww_say_thread(timeline, pools[i].first)
                                                 : ww_say_pool(timeline, pools[i].first);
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
